"""The coefficient and the solution of the diffusion problem on its mesh."""

from dataclasses import dataclass, replace

from pdebench.core.arrays import Floats, Integers
from pdebench.core.display import Description, Displayed


@dataclass(frozen=True)
class Fields(Displayed):
    """One sample on the mesh. For n samples, all but `points` and `cells` gain a leading axis of length n."""

    #: (vertices, d) coordinates, in the mesh's units
    points: Floats
    #: (cells, d + 1) the vertices of each cell
    cells: Integers
    #: (cells,) the logarithm of the coefficient, at the centroids
    log_a: Floats
    #: (vertices,) the solution
    u: Floats
    #: (vertices,) the solution of the adjoint problem; (q, vertices) with several outputs
    adjoint: Floats
    #: The output: a number, or (q,) for several
    f: Floats
    #: (terms,) the derivative of f by x; (q, terms) with several outputs
    gradient: Floats

    def _description(self) -> Description:
        facts = {"vertices": len(self.points), "cells": len(self.cells), "f": self.f}
        return Description("Fields", {"samples": len(self.f) if self.u.ndim > 1 else None, **facts})


def first_sample(many: Fields) -> Fields:
    return replace(
        many,
        log_a=many.log_a[0],
        u=many.u[0],
        adjoint=many.adjoint[0],
        f=many.f[0],
        gradient=many.gradient[0],
    )
