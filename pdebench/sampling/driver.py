"""Run an estimator on a model, on every rank and core of the job."""

import os
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from pdebench.core.errors import InputError, Interrupted
from pdebench.core.inputs import check_input_count
from pdebench.core.model import Model
from pdebench.core.resources import serial_blas
from pdebench.core.run import Run
from pdebench.core.samples import take
from pdebench.core.world import world
from pdebench.sampling.campaign import Campaign, Order
from pdebench.sampling.points import PointStream
from pdebench.sampling.reuse import adopt_stored
from pdebench.sampling.scheduler import Scheduler
from pdebench.sampling.settings import SamplingSettings
from pdebench.sampling.signals import StopRequest
from pdebench.sampling.worker import Worker
from pdebench.storage import runfile
from pdebench.storage.checkpoint import Checkpoint, SampleStore, identity_of, open_checkpoint

Progress = Callable[[int, int], None]


def sample(
    model: Model,
    samples: int | None = None,
    seed: int = 0,
    method: str = "auto",
    tolerance: float | None = None,
    max_samples: int | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    gradients: bool = True,
    progress: Progress | None = None,
) -> Run:
    """Estimate C = E[∇f ∇fᵀ] from `samples` evaluations, or from as many as `tolerance` needs.

    With `out`, samples are saved as they come, and the same call resumes or extends the run.
    `progress(done, total)` is called on rank 0. Under MPI this is collective, and every rank gets the run.
    """
    limit = {} if max_samples is None else {"max_samples": max_samples}
    settings = SamplingSettings.checked(
        samples=samples, seed=seed, method=method, tolerance=tolerance, **limit
    )
    _check_model(model, settings, gradients)
    config = {
        "model": model.identity(),
        "details": model.details(),
        "fingerprint": model.fingerprint(),
        **settings.model_dump(),
    }
    job, stream = world(), PointStream(model.inputs, settings.seed, settings.method)
    storing: AbstractContextManager[SampleStore] = nullcontext(SampleStore())
    if out is not None:
        identity = identity_of(config, model.inputs, gradients)
        storing = open_checkpoint(Path(out).expanduser(), identity, config["fingerprint"], overwrite)

    with serial_blas(), StopRequest() as stop, closing(Worker(model, stream, gradients, stop, job)) as worker:
        scheduler = Scheduler(job, worker, stop)
        finished: list[Run] = []

        def lead() -> Run:
            try:
                with storing as store:
                    with stop.interruptible():
                        adopt_stored(model, store, config["fingerprint"], gradients)
                    orders = Campaign(model, settings, gradients, config).orders(store)
                    run = _carry_out(orders, store, stream, scheduler, stop, progress)
                    finished.append(_finish(run, model, store))
            except Interrupted as error:
                saved = "The samples so far are saved; repeat the command to resume." if out else ""
                raise Interrupted(error.signal_number, saved) from None
            finally:
                job.share(None)
            # The other ranks get no copy of samples that are on disk.
            return runfile.load(out, lazy=True) if out and job.size > 1 else finished[0]

        while not job.is_root and (stages := job.share(None)) is not None:
            stream.use(stages)
            scheduler.serve()
        shared = job.on_root(lead)
    return finished[0] if finished else shared


def _check_model(model: Model, settings: SamplingSettings, gradients: bool) -> None:
    if not isinstance(model, Model):
        raise InputError(
            f"{type(model).__name__} is not a pdebench.Model; wrap a function in pdebench.Function"
        )
    if gradients and not model.has_gradients:
        raise InputError(
            "the model has no gradients; ask for finite differences, or use the gradient-free check"
        )
    if not gradients and settings.samples is None:
        raise InputError("without gradients there are no eigenvalues to judge a tolerance by; give samples")
    check_input_count(len(model.inputs))


def _carry_out(
    orders: Generator[Order, None, Run],
    store: SampleStore,
    stream: PointStream,
    scheduler: Scheduler,
    stop: StopRequest,
    progress: Progress | None,
) -> Run:
    done = total = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if progress:
            progress(done, total)

    try:
        while True:
            try:
                with stop.interruptible():
                    order = next(orders)
            except StopIteration as end:
                return end.value
            if order.spans:
                total = order.total
                done = total - sum(last - first for first, last in store.missing(total))
                advance(0)
                stream.use(world().share(order.stages))
                try:
                    scheduler.run(order.spans, store, advance)
                finally:
                    scheduler.dismiss()
    except BaseException:
        store.save()
        raise


def _finish(run: Run, model: Model, store: SampleStore) -> Run:
    if run is not store.earlier:
        run = run.with_warnings(*model.doubts(run))
        if run.subspace:
            run = replace(run, picture=model.picture(run.subspace.eigenvectors[:, 0]))
    if not isinstance(store, Checkpoint):
        return replace(run, rows=take(run.rows, 0, len(run)))
    try:
        store.finish(run)
    except InputError:
        with suppress(InputError):
            store.save()
        raise
    return runfile.load(store.path)
