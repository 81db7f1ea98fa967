"""Whether the expansion has lost nearly all of the field, as when the length is in the wrong units."""

from pdebench.core.wording import option
from pdebench.fields.build import build_field
from pdebench.fields.field import KarhunenLoeveField
from pdebench.fields.settings import FieldSettings

#: The benchmark's short case keeps 12.7%.
LEAST_KEPT = 0.05
_USUAL_TERMS = FieldSettings.defaults().terms


def truncation_doubts(
    settings: FieldSettings, field: KarhunenLoeveField, name: str = "log a"
) -> tuple[str, ...]:
    """A small share is the user's own choice if it is asked for, or if only the few terms cause it."""
    if field.variance_kept >= LEAST_KEPT or isinstance(settings.terms, float):
        return ()
    box = field.box
    if field.terms < _USUAL_TERMS:
        usual = build_field(
            settings.model_copy(update={"terms": _USUAL_TERMS}), box.lower, box.lower + box.sides
        )
        if usual.variance_kept >= LEAST_KEPT:
            return ()
    length, extent = (" × ".join(f"{size:g}" for size in sizes) for sizes in (settings.length, box.sides))
    kept = f"{100 * field.variance_kept:.2g}%"
    return (
        f"the expansion keeps only {kept} of the variance of {name}, since the length {length} is tiny "
        f"beside the mesh, which measures {extent}; give {option('length')} in the mesh's units, or raise "
        f"{option('terms')}, or accept the loss with {option('terms', kept)}",
    )
