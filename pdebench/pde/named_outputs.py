"""The outputs that a few words name, such as "flux:left". Reading them loads no solver."""

from dataclasses import dataclass

from pdebench.core.schema import to_number

OUTPUT_KINDS = "boundary:NAME, domain, domain:NAME, point:S1,S2 or flux:NAME"


@dataclass(frozen=True)
class NamedOutput:
    """An average over a boundary or domain, the value at a point, or an outward flux."""

    kind: str
    groups: tuple[str, ...] = ()
    point: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "NamedOutput":
        kind, colon, rest = text.partition(":")
        kind = kind.strip().lower()
        if kind not in ("boundary", "domain", "point", "flux"):
            if colon:
                raise ValueError(f"should be {OUTPUT_KINDS}")
            kind, rest = "boundary", text
        words = tuple(word.strip() for word in rest.split(",") if word.strip())
        if kind in ("point", "flux") and not words:
            raise ValueError("should say where, as in point:0.5,0.5 or flux:left")
        if kind != "point":
            return cls(kind, words)
        try:
            return cls(kind, point=tuple(map(to_number, words)))
        except ValueError:
            raise ValueError("should give numbers with commas between, as in point:0.5,0.5") from None

    def with_default(self, boundary: str | None) -> "NamedOutput":
        """A boundary without a name is the mesh's default, or else the domain."""
        if self.kind != "boundary" or self.groups:
            return self
        return NamedOutput("boundary", (boundary,)) if boundary else NamedOutput("domain")
