"""The base of every section of an options file."""

from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator


class Section(BaseModel):
    """Refuses unknown keys. The docstring below a field is its entry in the options reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class TypedSection(Section):
    """Also refuses a key that its `type` would ignore."""

    only_for: ClassVar[dict[str, tuple[str, ...]]] = {}
    type: Any

    @model_validator(mode="after")
    def _no_key_is_ignored(self) -> Self:
        for key, types in self.only_for.items():
            if (
                self.type not in types
                and getattr(self, key) != type(self).model_fields[key].default
            ):
                raise ValueError(f"{key} is for {' or '.join(types)}, not for {self.type}")
        return self


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("a range is [lowest, highest]")
    return bounds


Bound = TypeVar("Bound")
Range = Annotated[tuple[Bound, Bound], AfterValidator(_ordered)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
