"""The `network_g` section: an architecture of ours with its keys, or anyone else's network."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from srgan.nets import ARCHITECTURES, Spec
from srgan.process.user_code import names_code

PRETRAINED = "pretrained"


@dataclass(frozen=True)
class Borrowed(Spec):
    """Its `type` is `pretrained`, for whatever `pretrain_network_g` holds, or `FILE.py:NAME`."""


def _spec(values: Any) -> Spec:
    if isinstance(values, Spec):
        return values
    name = values.get("type") if isinstance(values, dict) else None
    if name == PRETRAINED or names_code(name):
        return TypeAdapter(Borrowed).validate_python(values)
    if not isinstance(name, str) or name not in ARCHITECTURES:
        raise ValueError(
            f"type {name} is not {', '.join(ARCHITECTURES)} or FILE.py:NAME. To fine-tune another"
            f" architecture, set network_g to {{type: {PRETRAINED}}} and give pretrain_network_g"
        )
    return TypeAdapter(ARCHITECTURES[name]).validate_python(values)


def _fields(spec: Spec) -> dict[str, Any]:
    return asdict(spec)


NetworkOptions = Annotated[Spec, PlainValidator(_spec), PlainSerializer(_fields)]
