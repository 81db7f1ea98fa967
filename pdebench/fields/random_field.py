"""A Gaussian random field, as an input of a PDE."""

from collections.abc import Sequence

from pdebench.core.arrays import Floats
from pdebench.core.display import Description
from pdebench.fields.field_input import FieldInput
from pdebench.fields.settings import FieldSettings, KernelName

LengthLike = float | str | Sequence[float] | Floats
_DEFAULT = FieldSettings.defaults()


class RandomField(FieldInput):
    """A Gaussian field: its mean, plus a Karhunen-Loève expansion in `terms` inputs that are N(0, 1).

    It may be negative, so a form usually takes `ufl.exp` of it. The inputs of a field called `log_k` are
    named `log_k_1`, `log_k_2`, …

    Args:
        length: The correlation length ℓ in the mesh's units, or one for each axis.
        variance: The variance σ². Text such as `"1/64"` works.
        terms: The number of inputs, or the share of the variance to keep, as in 0.95 or `"95%"`.
        kernel: The covariance.
        nu: The smoothness ν of the Matérn kernel, if not 1.5.
        mean: The mean.

    Raises:
        InputError: If a setting cannot be used.
    """

    #: The checked settings
    settings: FieldSettings

    def __init__(
        self,
        length: LengthLike = _DEFAULT.length,
        variance: float | str = _DEFAULT.variance,
        terms: float | str = _DEFAULT.terms,
        *,
        kernel: KernelName = _DEFAULT.kernel,
        nu: float | None = _DEFAULT.nu,
        mean: float = _DEFAULT.mean,
    ) -> None:
        self.settings = FieldSettings.checked_among(locals())

    def _description(self) -> Description:
        return Description("RandomField", self.settings.model_dump())
