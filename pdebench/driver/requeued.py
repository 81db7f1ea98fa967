"""The run that a batch job finished just before it was requeued, which its --overwrite must not discard."""

import json
from pathlib import Path
from typing import Any

from pdebench.core.config import RunConfig
from pdebench.core.run import Run
from pdebench.estimators.settings import SamplingSettings
from pdebench.io.hdf5 import attributes_of
from pdebench.io.requeue import is_earlier_attempt
from pdebench.io.runs import runfile
from pdebench.io.runs.run_identity import identity_of_run


def finished_before_requeue(path: Path, identity: dict[str, Any], config: RunConfig) -> Run | None:
    """The run at `path`, if an earlier attempt of this job wrote it with these very settings."""
    attributes = attributes_of(path)
    if "format_version" not in attributes or not is_earlier_attempt(attributes.get("attempt")):
        return None
    run = runfile.load(path, lazy=True)
    same = identity_of_run(run) == json.loads(json.dumps(identity))
    alike = (getattr(run.config, key) == getattr(config, key) for key in SamplingSettings.model_fields)
    return run if same and all(alike) else None
