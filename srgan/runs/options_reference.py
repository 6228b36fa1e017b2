"""Every option with its default and meaning, read from the schema."""

import dataclasses
import json
from collections.abc import Container, Iterator
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from srgan.nets import ARCHITECTURES


class Entry(NamedTuple):
    key: tuple[str, ...]
    default: Any
    meaning: str | None  # None for a section, and for the keys of a network.


def option_keys(schema: type[BaseModel]) -> list[tuple[str, ...]]:
    return [entry.key for entry in _entries(schema, ())]


def reference_tables(schema: type[BaseModel], without: Container[object] = ()) -> str:
    """A table for each section, leaving out the keys in `without`."""
    sections: dict[tuple[str, ...], list[str]] = {}
    for key, default, meaning in _entries(schema, ()):
        # A second round's codecs have the keys of the first's.
        if meaning and key not in without and "second_round" not in key[:-2]:
            shown = json.dumps(to_jsonable_python(default)).replace('"', "")
            sections.setdefault(key[:1] if key[1:] else (), []).append(
                f"| `{':'.join(key[1:] or key)}` | `{shown}` | {' '.join(meaning.split())} |\n"
            )
    return "\n".join(
        f"### {f'`{key[0]}`' if key else 'Top level'}\n\n"
        "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)
        for key, rows in sections.items()
    )


def _entries(section: Any, parent: tuple[str, ...], defaults: Any = None) -> Iterator[Entry]:
    if dataclasses.is_dataclass(section):
        for item in dataclasses.fields(section):
            yield Entry((*parent, item.name), item.default, None)
    elif isinstance(section, type) and issubclass(section, BaseModel):
        for name, field in section.model_fields.items():
            key = (*parent, name)
            default = getattr(defaults, name, None if field.is_required() else field.default)
            yield Entry(key, default, field.description)
            is_table = get_origin(field.annotation) is dict  # Its keys are the user's own.
            if name == "network_g":
                members: tuple[Any, ...] = tuple(ARCHITECTURES.values())
            elif is_table or get_origin(field.annotation) is tuple:
                members = ()
            else:
                members = (field.annotation, *get_args(field.annotation))
            for member in members:
                yield from _entries(member, key, default)
