"""Reads an options file, the recipes that it extends and any overrides into checked options."""

import copy
import difflib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from srgan.errors import SrganError, first_line
from srgan.nets.specs import SPECS
from srgan.runs.options import RunOptions
from srgan.runs.options_reference import option_keys

Options = TypeVar("Options", bound=RunOptions)
Layer = tuple[str, dict[str, Any]]  # Where some values came from, and those values.

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the checkout's options/ as srgan/recipes.
RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "options"
# Values that are replaced, not merged.
_TABLES = ("kernels", "downsamplers", "resamplers", "demosaicing", "codecs", "layer_weights")
_LENGTHS = ("total_iter", "epochs", "max_minutes")  # Of these, the one given last counts.


def read_options(
    schema: type[Options],
    recipe: str | Path,
    overrides: Sequence[str] = (),
    debug: bool = False,
    translate: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Options:
    """`recipe` is a file or a packaged recipe's name; an override is `section:key=value`."""
    path = _locate(str(recipe), Path())
    layers = _read_layers(path, ())
    if debug:
        layers.append(("--debug", schema.debug))
    layers += [("--force_yml", _parse_override(text)) for text in overrides]
    values: dict[str, Any] = {}
    for _, layer in layers:
        values = merge(values, layer)
    if debug:
        values["name"] = f"debug_{values['name']}"
    try:
        return schema.model_validate(translate(values))
    except ValidationError as error:
        faults = dict.fromkeys(_explain(fault, schema, layers, path) for fault in error.errors())
        raise SrganError(" ".join(faults)) from None
    except ValueError as error:
        raise SrganError(f"{path}: {error}.") from None


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in names[:position]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} appears twice", key.start_mark)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-4 as text, for want of a point.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def _locate(name: str, beside: Path) -> Path:
    for path in (beside / Path(name).expanduser(), RECIPES / f"{name.removesuffix('.yml')}.yml"):
        if path.is_file():
            return path
    packaged = ", ".join(sorted(path.stem for path in RECIPES.glob("*.yml")))
    raise SrganError(f"{beside / name}: no such options file. Give a path, or one of: {packaged}.")


def _read_layers(path: Path, extended_by: tuple[Path, ...]) -> list[Layer]:
    if path.resolve() in extended_by:
        raise SrganError(f"{path}: extends itself. Remove the circle of `extends` keys.")
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SrganError(f"{path}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise SrganError(f"{path}: not YAML in UTF-8 ({first_line(error)}). Save it so.") from None
    if not isinstance(values, dict):
        raise SrganError(f"{path}: holds no `key: value` lines. Start with `extends: x2`.")
    values = {"name": path.stem} | values  # A run never takes the name of the recipe it extends.
    if (base := values.pop("extends", None)) is None:
        return [(str(path), values)]
    below = _read_layers(_locate(str(base), path.parent), (*extended_by, path.resolve()))
    return [*below, (str(path), values)]


def _parse_override(text: str) -> dict[str, Any]:
    keys, equals, raw = (part.strip() for part in text.partition("="))
    if not equals:
        raise SrganError(f"--force_yml {text}: write key=value, such as train:total_iter=1000.")
    try:
        value = yaml.load(raw, _Loader)
    except (yaml.YAMLError, ValueError):
        value = raw
    if isinstance(value, str | dict) and not raw.startswith(("'", '"', "{")):
        value = raw  # A path stays whole, whatever YAML makes of its # or colon.
    for key in reversed(keys.split(":")):
        value = {key.strip(): value}
    return value


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = copy.deepcopy(base)
    if changes.keys() & _LENGTHS[:2]:
        merged = {key: value for key, value in merged.items() if key not in _LENGTHS}
    for key, value in changes.items():
        old = merged.get(key)
        if isinstance(old, dict) and isinstance(value, dict) and key not in _TABLES:
            kind = old.get("type", "SwinIR")
            other_network = key == "network_g" and value.get("type", kind) != kind
            value = value if other_network else merge(old, value)
        merged[key] = value
    return merged


def _explain(fault: ErrorDetails, schema: type[RunOptions], layers: list[Layer], path: Path) -> str:
    keys = [key for key in fault["loc"] if isinstance(key, str) and key not in SPECS]
    origin = next((name for name, values in reversed(layers) if _holds(values, keys)), path)
    problem = fault["msg"].removeprefix("Value error, ")
    if not keys:
        return f"{path}: {problem}."
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"{origin}: unknown key {':'.join(keys)}. {_suggest(keys, option_keys(schema))}"
    given = "" if isinstance(fault["input"], dict) else f" is {fault['input']!r}"
    return f"{origin}: {':'.join(keys)}{given}: {problem}."


def _holds(values: Any, keys: list[str]) -> bool:
    return not keys or (
        isinstance(values, dict) and keys[0] in values and _holds(values[keys[0]], keys[1:])
    )


def _suggest(keys: list[str], valid: list[tuple[str, ...]]) -> str:
    known = sorted({*valid, ("extends",)} - {tuple(keys)}, key=lambda key: (len(key), key))
    siblings = [key[-1] for key in known if list(key[:-1]) == keys[:-1]]
    elsewhere = [key for key in known if key[-1] == keys[-1]]
    if elsewhere:
        # The likeliest slip is one level too deep or too shallow.
        best = min(elsewhere, key=lambda key: len(set(key) ^ set(keys)))
        place = ":".join(best) if best[1:] else f"{best[0]} at the top level"
        return f"Did you mean {place}? Check the indentation."
    nearest = difflib.get_close_matches(keys[-1].lower(), siblings, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]}?" if nearest else f"The keys here are {', '.join(siblings)}."
