"""Whether the samples that an earlier call stored may be used again."""

import json

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.calls import call_model
from pdebench.core.errors import InputError, SampleError, may_skip, renumbered
from pdebench.core.model import Model, is_built_in
from pdebench.core.wording import option, start_again
from pdebench.io.answers.journal import StoredJournal
from pdebench.io.runs.checkpoint import Checkpoint, SpotSamples
from pdebench.provenance.record import Provenance
from pdebench.sampling.noise import noisy_outputs

#: Shares of the answers' variation: for the same code, and for other code or solvers that are vouched for
STRICT, LENIENT = 1e-6, 1e-4
_ROUNDING, _NOISE_MARGIN = 1e-11, 10


def leeway_for(model: Model, reuse: bool) -> float:
    return LENIENT if reuse or is_built_in(model) else STRICT


def adopt_stored(
    model: Model,
    store: Checkpoint | StoredJournal,
    provenance: Provenance,
    gradients: bool,
    reuse: bool,
    tolerance: float,
    skip_failures: bool = False,
) -> bool:
    """Take in the stored samples, or refuse them. Whether there are any, and this very code made them."""
    records = list({json.dumps(record): record for record in store.records}.values())
    if not records:
        return False
    change = next(filter(None, map(provenance.evident_change, records)), None)
    disagreement = None
    if reuse or not change:
        if samples := store.spot_samples():
            disagreement = _disagreement_where_it_works(model, samples, gradients, tolerance, skip_failures)
        provenance.settle()
        change = change or next(filter(None, map(provenance.change, records)), None)
    if not disagreement and (reuse or not change):
        for record in records:
            provenance.adopt(record)
        return not change
    if store.overwrite:
        store.discard()
        return False
    if disagreement:
        raise InputError(
            f"the model has changed: {disagreement}{f' ({change})' if change else ''}. {start_again()}"
        )
    raise InputError(
        f"the model has changed, or may have, since the samples of {store.path} were stored: {change}. "
        f"If its answers are the same, keep them with {option('reuse', True)}. If not: {start_again()}"
    )


def _disagreement_where_it_works(
    model: Model, samples: SpotSamples, gradients: bool, tolerance: float, skip_failures: bool
) -> str | None:
    """A model whose failures are skipped may also fail by chance."""
    try:
        return _disagreement(model, samples, gradients, tolerance)
    except SampleError as error:
        if not (skip_failures and may_skip(error) and len(samples.numbers) > 1):
            raise
        others = SpotSamples(*(column[samples.numbers != error.sample] for column in samples))
    return _disagreement_where_it_works(model, others, gradients, tolerance, skip_failures)


def _disagreement(model: Model, samples: SpotSamples, gradients: bool, tolerance: float) -> str | None:
    """Evaluate a few stored samples again. A noisy model need only agree with them as well as with itself."""
    indices, x, f, slopes = samples
    try:
        new, again = call_model(model, x, gradients), None
    except SampleError as error:
        raise renumbered(error, int(indices[error.sample])) from None
    # Each output is judged in its own units.
    f = f.reshape(len(f), -1)
    sizes = (np.abs(f - np.median(f, axis=0)), _norms(slopes, f.shape))
    for k, (column, old) in enumerate({"f": f.reshape(new[0].shape), "gradient": slopes}.items()):
        misses = _norms(new[k] - old, f.shape)
        allowed = tolerance * (sizes[k] + np.median(sizes[k], axis=0)) + _ROUNDING * np.abs(f)
        if len(f) == 1:
            allowed += tolerance * np.abs(f)
        if (misses > allowed).any():
            # In another order, since a solver may start from its last solution.
            again = again or call_model(model, x[::-1], gradients)
            allowed += _NOISE_MARGIN * _norms(again[k][::-1] - new[k], f.shape).max(axis=0)
        if (misses > allowed).any() and f.shape[1] > 1:
            # Rounding error need not repeat on another solver or processor.
            allowed[:, np.isin(model.output_names, noisy_outputs(model, seed=0))] = np.inf
        for row, output in np.argwhere(misses > allowed):
            which = f" of output {model.output_names[output]}" * (f.shape[1] > 1)
            return f"it no longer gives the stored {column}{which} at sample {indices[row]}"
    return None


def _norms(values: Floats, shape: tuple[int, ...]) -> Floats:
    """(rows, outputs) the lengths of values or gradients."""
    return np.hypot.reduce(np.abs(values.reshape(*shape, -1)), axis=2, initial=0.0)
