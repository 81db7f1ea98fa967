"""The fixed costs of a process with warm caches, on two cores: loading, and setting up each mesh."""

import statistics
import sys
from functools import partial

from benchmarks.harness import cores, execute, figure, run_cases

#: It runs in a new process, whose memory is untouched.
_STAGES = """
import sys, time

mesh, degree = map(int, sys.argv[1:])

def lap():
    global began
    print(time.perf_counter() - began)
    began = time.perf_counter()

began = time.perf_counter()
import numpy as np
import pdebench as pb

x = np.zeros((16, 100))
pb.Diffusion(mesh=8, degree=degree).evaluate(x)
lap()
model = pb.Diffusion(mesh=mesh, degree=degree, threads=2)
lap()
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
for _ in range(2):
    model.evaluate(x)
    lap()
"""


def stages(mesh: int, degree: int = 1) -> None:
    with cores(2):
        runs = [execute(sys.executable, "-c", _STAGES, mesh, degree).split() for _ in range(3)]
    loading, building, kibibytes, first, second = (
        statistics.median(map(float, laps)) for laps in zip(*runs, strict=True)
    )
    figure("from `import pdebench` to a small model's first solve", loading, "s")
    figure(f"building mesh {mesh} then", building, "s")
    figure("the peak memory so far", kibibytes * 1024 / 1e6, "MB")
    figure("what its first solve takes beyond the second", first - second, "s")


if __name__ == "__main__":
    cases = {str(mesh): partial(stages, mesh) for mesh in (32, 256, 512, 1001)}
    run_cases(__doc__, cases | {"256-degree2": partial(stages, 256, 2)}, slow=["1001", "256-degree2"])
