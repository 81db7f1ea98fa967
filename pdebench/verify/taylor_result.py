"""What the Taylor test found, and how to say it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.display import Description, Displayed
from pdebench.core.wording import listed

#: An irrational ratio, so that differences of rounded outputs cannot agree by chance
STEPS = np.logspace(-1, -6, 11)
#: Differences that are less certain than this share of the gradient confirm nothing.
USELESS = 1e-2
Verdict = Literal["correct", "wrong", "inconclusive"]


@dataclass(frozen=True)
class TaylorTest(Displayed):
    """The verdict of `taylor_test`, and the remainders along the direction v that did worst.

    With several outputs, the numbers are those of the output that did worst.
    """

    #: "inconclusive" if f is too noisy or rough to tell
    verdict: Verdict
    #: (k,) the steps h, in normalised units
    steps: Floats
    #: (k,) `|f(x + hv) - f(x)|`
    changes: Floats
    #: (k,) `|f(x + hv) - f(x) - h ∇f·v|`
    remainders: Floats
    #: The order in h of the remainder; None if it is all noise, as for a linear f
    slope: float | None
    #: How far ∇f·v is from extrapolated central differences, as a share of the norm of ∇f
    relative_error: float
    #: The differences' own error, as such a share
    uncertainty: float
    #: The inputs whose derivatives are most wrong
    suspects: tuple[str, ...]
    #: The name of the output that these numbers are for
    output: str = "f"
    #: The verdict on each output's gradient, by name
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    #: The outputs whose part of the model's `pullback` contradicts their gradient, which makes it "wrong"
    wrong_pullback: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        """Whether every gradient is correct, and the pullback too."""
        return self.verdict == "correct"

    @property
    def text(self) -> str:
        """The table of remainders and the verdict, to print."""
        orders = ["", *(f"{order:.2f}" if np.isfinite(order) else "" for order in orders_of(self.remainders))]
        rows = zip(self.steps, self.changes, self.remainders, orders, strict=True)
        slope = "The remainder is all rounding or noise, as for a linear f."
        if self.slope is not None:
            slope = f"Slope {self.slope:.2f}; a correct gradient gives 2 until rounding takes over."
        own, several = self.verdicts.get(self.output, self.verdict), len(self.verdicts) > 1
        gradient = f"The gradient of {self.output}" if several else "The gradient"
        verdict = {
            "correct": f"{gradient} is correct",
            "wrong": f"{gradient} is WRONG",
            "inconclusive": f"Inconclusive, because {self.output} is too noisy or rough here",
        }[own]
        reason = (
            f"it differs from central differences by {self.relative_error:.1e} of its norm "
            f"(their own error is about {self.uncertainty:.0e})"
        )
        if own == "correct" and self.uncertainty > USELESS:
            reason = "it vanishes here, and so do central differences"
        lines = [
            *[f"Of the {len(self.verdicts):,} outputs, {self.output} did worst:"] * several,
            f"{'step h':>8}  {'|f(x+hv) - f(x)|':>16}  {'|… - h ∇f·v|':>12}  order",
            *(f"{h:8.1e}  {change:16.3e}  {rest:12.3e}  {order:>5}" for h, change, rest, order in rows),
            "",
            slope,
            f"{verdict}: {reason}.",
        ]
        if self.suspects:
            lines.append(f"Look at the derivatives for {', '.join(self.suspects)}.")
        return "\n".join([*lines, *self._overview()])

    def _overview(self) -> list[str]:
        lines = []
        if len(self.verdicts) > 1:
            for label in ("WRONG", "Inconclusive", "Correct"):
                names = [name for name, verdict in self.verdicts.items() if verdict == label.lower()]
                lines += [f"{label}: {listed(names)}."] if names else []
        if self.wrong_pullback:
            which = listed(self.wrong_pullback)
            lines.append(f"The model's pullback is WRONG: it differs from the gradient of {which}.")
        return lines

    def _description(self) -> Description:
        facts = {
            "worst output": self.output if len(self.verdicts) > 1 else None,
            "wrong pullback": self.wrong_pullback or None,
            "slope": self.slope,
            "relative error": self.relative_error,
            "suspects": self.suspects or None,
        }
        return Description("TaylorTest", {"verdict": self.verdict, **facts})


def orders_of(remainders: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.diff(np.log(remainders)) / np.diff(np.log(STEPS))
