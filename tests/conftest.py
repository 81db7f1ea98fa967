import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """Values from an independent solver."""
    return json.loads((Path(__file__).parent / "data" / "diffusion.json").read_text())
