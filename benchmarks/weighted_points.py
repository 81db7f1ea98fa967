"""The time to make and weight a point of the benchmark, against the time to solve it at mesh 32."""

import time
from functools import partial
from itertools import count

import numpy as np

import pdebench as pb
from benchmarks.harness import figure, interleaved, run_cases
from pdebench.sampling.pilot import Pilot, run_on_coarse_model
from pdebench.sampling.points import PointStream

SPAN = 4096


def compare(length: float) -> None:
    model = pb.Diffusion(mesh=32, length=length)
    pilot = Pilot(model.inputs, seed=0, coarse=True)
    run_on_coarse_model(pilot, model.coarse(), seed=0)
    stream, turns = PointStream(model.inputs, 0, "auto"), count(1)
    stream.use([pilot.rounds[-1]._replace(start=0)])
    x, _ = stream.points(0, SPAN)
    model.evaluate(x)

    def make(below: int, size: int) -> None:
        """A new span each time, in descending order, which is the worst for an engine that steps."""
        start = below - next(turns) * SPAN
        stream.points(start, start + size)

    works = partial(make, 2**18, SPAN), partial(make, 10**7, SPAN), partial(make, 10**7, 32)
    *times, solve = interleaved(*works, lambda: model.evaluate(x), rounds=9, clock=time.process_time)
    early, late, few = 1e6 * np.array(times)
    figure("solving a sample at mesh 32", 1e6 * solve / SPAN, "µs")
    figure("making and weighting a point, before sample 2¹⁸", early / SPAN, "µs")
    figure("the same near sample 10⁷", late / SPAN, "µs")
    figure("that as a share of the solve", late / (1e6 * solve), "", at_most=1)
    figure("a request for 32 points near sample 10⁷", few, "µs")


if __name__ == "__main__":
    run_cases(__doc__, {"long": partial(compare, 1.0), "short": partial(compare, 0.01)})
