"""Rank 0's use of a model on all ranks and threads: for a task, and for any other call."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, finite_matrix
from pdebench.core.errors import PdebenchError, SampleError
from pdebench.core.model import Model
from pdebench.core.outputs import output_axis
from pdebench.core.run import Run
from pdebench.core.samples import Samples, join
from pdebench.parallel.independence import require_independent_ranks, require_whole_groups
from pdebench.parallel.orders import CoarseCall, Detour, PullbackCall, TaskPlan
from pdebench.parallel.ranks import Ranks
from pdebench.parallel.receivers import InOrder, Receiver, SummaryReceiver
from pdebench.parallel.reducing_scheduler import ReducingScheduler, Reduction
from pdebench.parallel.resources import serial_blas
from pdebench.parallel.scheduler import Scheduler, threads_by_rank
from pdebench.parallel.shared_coarse import SharedCoarse
from pdebench.parallel.shared_misfits import MisfitTarget, SharedMisfits
from pdebench.parallel.signals import Interruptions, StopRequest
from pdebench.parallel.tasks import EvaluatePoints, Points, Span, Task
from pdebench.parallel.worker import Worker

Result = TypeVar("Result")
Request = TypeVar("Request")
#: Collective: the model that a key stands for
OtherModels = Callable[[Any], Model]


def with_pool(
    model: Model,
    ranks: Ranks,
    work: Callable[["ModelPool"], Result],
    task: Task | None = None,
    others: OtherModels | None = None,
) -> Result:
    """Collective: do `work` on rank 0, with the other ranks at its service. Every rank gets the result.

    `task` is what `ModelPool.run` shares out, and `others` makes the models of `ModelPool.other`.
    """
    require_independent_ranks(model, ranks)
    with ExitStack() as stack:
        stack.enter_context(serial_blas())
        stop = stack.enter_context(StopRequest())
        require_whole_groups(model, ranks)
        ranks = stack.enter_context(ranks.private())
        pool = ModelPool(ranks, stack.enter_context(closing(Worker(model, stop, ranks))), task, others)

        def lead() -> Result:
            with closing(pool):
                return work(pool)

        if not ranks.is_root:
            pool.serve()
        return ranks.on_root(lead)


def call_once(model: Model, ranks: Ranks, function: Callable[[], Result]) -> Result:
    """Collective: call a function of the model on rank 0, or on all ranks if its calls need them."""
    require_whole_groups(model, ranks)
    return ranks.on_root(function) if model.group is None else function()


class ModelPool(Model):
    """The model as rank 0 may call it alone, while the other ranks are in `serve`. Collective to create.

    Calls are shared among ranks and threads, so a model whose calls are collective gets its whole group.
    So does its coarse model.
    """

    def __init__(
        self, ranks: Ranks, worker: Worker, task: Task | None, others: OtherModels | None = None
    ) -> None:
        self._ranks, self._worker, self._task, self._others = ranks, worker, task, others
        self._model = worker.model
        self.inputs, self.has_gradients = self._model.inputs, self._model.has_gradients
        self.output_names, self.threads = tuple(self._model.output_names), self._model.threads
        self._threads = threads_by_rank(ranks, self._model)
        self._scheduler = Scheduler(ranks, worker, self._threads)
        self._coarse: Model | None = None
        self._misfits: SharedMisfits | None = None
        self._signals = Interruptions(worker.stop)
        #: A context for rank 0's own work, which a signal ends at once
        self.interruptible = self._signals.allowed
        #: A context inside that one, at whose end a signal takes effect
        self.uninterrupted = self._signals.deferred

    def serve(self) -> None:
        """On the other ranks: do as rank 0 asks, until it calls `close`."""
        while (request := self._ranks.share(None)) is not None:
            if isinstance(request, CoarseCall | PullbackCall):
                with suppress(PdebenchError):  # every rank raises it, and rank 0 reports it
                    self._call(request)
            elif isinstance(request, Detour):
                with suppress(PdebenchError), self._pool_of(request.key) as other:
                    other.serve()
            elif isinstance(request, MisfitTarget):
                SharedMisfits(self._model, request, self._ranks, self._worker.stop).serve()
            else:
                self._prepared(request).serve()

    def close(self) -> None:
        self._announce(None)

    @contextmanager
    def other(self, key: Any) -> Iterator["ModelPool"]:
        """The pool of another model on the same ranks. This one cannot be used meanwhile."""
        with self._signals.deferred(), self._pool_of(self._announce(Detour(key)).key) as pool, closing(pool):
            yield pool

    @contextmanager
    def _pool_of(self, key: Any) -> Iterator["ModelPool"]:
        """Collective. If the model cannot be made on some rank, all raise that error."""
        make = self._call if isinstance(key, CoarseCall) else self._others
        assert make
        model = self._ranks.on_all(partial(make, key))
        with closing(Worker(model, self._worker.stop, self._ranks)) as worker:
            yield ModelPool(self._ranks, worker, self._task)

    def _announce(self, request: Request) -> Request:
        """Tell the other ranks what comes next."""
        if misfits := self._misfits:
            self._misfits = None
            misfits.close()
        return self._ranks.share(request)

    def run(self, plan: Any, spans: list[Span], receiver: Receiver) -> None:
        """Compute these spans of the task under `plan`, and pass their rows to `receiver`."""
        self._share_out(TaskPlan(plan), spans, receiver)

    def reduce(self, plan: Any, spans: list[Span], reduction: Reduction, receiver: SummaryReceiver) -> None:
        """As `run`, but the rows stay where they are computed, and `receiver` gets summaries of them."""
        self._share_out(TaskPlan(plan, reduction), spans, receiver)

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self._at(x, gradients=True)

    def values(self, x: ArrayLike) -> Floats:
        return self._at(x, gradients=False)[0]

    def _pull_back(self, x: Floats, r: Floats) -> Floats:
        call = PullbackCall(x, r)
        return self._call(call) if self._model.group is None else self.on_all_ranks(call)

    def _fused_misfit(self, x: Floats, data: Floats, precision: Floats) -> tuple[Floats, Floats]:
        with self._signals.deferred():
            # The other ranks stay alert for the next call, until they are told something else.
            if not (self._misfits and all(map(np.array_equal, self._misfits.target, (data, precision)))):
                target = self._announce(MisfitTarget(data.copy(), precision.copy()))
                self._misfits = SharedMisfits(self._model, target, self._ranks, self._worker.stop)
            return self._misfits(x)

    @property
    def leaves_workers_idle(self) -> bool:
        """Whether misfits are worth sharing out, but the model's rounding would then depend on the shares."""
        return self._misfits is not None and self._misfits.may_cut is False

    def coarse(self) -> Model | None:
        coarse = (self._call if self._model.group is None else self.on_all_ranks)(CoarseCall())
        if coarse is None or (coarse.group is None and self._ranks.size == 1):
            return coarse
        if coarse.group is None:
            return SharedCoarse(coarse, self._ranks.size, partial(self.other, CoarseCall()))
        return None if self._model.group is None else _CollectiveCoarse(self)

    def doubts(self, run: Run) -> tuple[str, ...]:
        return self._model.doubts(run)

    def on_all_ranks(self, call: CoarseCall | PullbackCall) -> Any:
        """The call's result, with every rank making the same one."""
        with self._signals.deferred():
            return self._call(self._announce(call))

    def _call(self, call: CoarseCall | PullbackCall) -> Any:
        if isinstance(call, PullbackCall):
            return self._model.pullback(*call)
        self._coarse = self._coarse or self._model.coarse()
        return self._coarse if call.x is None or self._coarse is None else self._coarse.evaluate(call.x)

    def _share_out(self, request: TaskPlan | Points, spans: list[Span], receiver: Receiver) -> None:
        with self._signals.deferred():
            scheduler = self._prepared(self._announce(request))
            try:
                scheduler.run(spans, receiver)
            finally:
                scheduler.dismiss()

    def _prepared(self, request: TaskPlan | Points) -> Scheduler:
        task, plan = (
            (EvaluatePoints(), request) if isinstance(request, Points) else (self._task, request.plan)
        )
        assert task, "this pool was made without a task"
        task.prepare(plan)
        self._worker.task = task
        if isinstance(request, Points) or not request.reduction:
            return self._scheduler
        return ReducingScheduler(self._ranks, self._worker, self._threads, request.reduction)

    def _at(self, x: ArrayLike, gradients: bool) -> tuple[Floats, Floats]:
        points, parts = finite_matrix(x, "x", len(self.inputs)), list[Samples]()
        if not len(points):
            f = np.empty((0, *output_axis(len(self.output_names))))
            return f, np.empty((*f.shape, len(self.inputs))) if gradients else points[:, :0]
        try:
            receiver = InOrder(parts.append, most_ahead=len(points))
            self._share_out(Points(points, gradients), [(0, len(points))], receiver)
        except SampleError as error:
            if parts and len(before := join(parts)) == error.sample:
                error.finished = before.f, before.gradients
            raise
        samples = join(parts)
        return samples.f, samples.gradients


class _CollectiveCoarse(Model):
    def __init__(self, pool: ModelPool) -> None:
        self.inputs, self.output_names, self._pool = pool.inputs, pool.output_names, pool

    def evaluate(self, x: ArrayLike) -> tuple[Floats, Floats]:
        return self._pool.on_all_ranks(CoarseCall(finite_matrix(x, "x")))
