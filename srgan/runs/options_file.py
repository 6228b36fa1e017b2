"""Reads an options file, the recipes that it extends and any overrides into checked options."""

import copy
import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, create_model
from pydantic_core import ErrorDetails

from srgan.errors import SrganError
from srgan.runs.options import RunOptions
from srgan.runs.options_reference import option_keys
from srgan.runs.yaml_text import parse_yaml, read_yaml

Options = TypeVar("Options", bound=RunOptions)
Part = TypeVar("Part", bound=BaseModel)
Layer = tuple[str, dict[str, Any]]  # Where some values came from, and those values.

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the checkout's options/ as srgan/recipes.
RECIPES = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "options"
# Values that are replaced, not merged.
_TABLES = ("kernels", "downsamplers", "resamplers", "demosaicing", "codecs", "layer_weights")
_START_FROM_WEIGHTS = "Start from `extends: x2`, with your weights as path:pretrain_network_g."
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
        raise _explained(error, schema, layers, path) from None
    except ValueError as error:
        raise SrganError(f"{path}: {error}.") from None


def read_section(schema: type[Part], key: str, path: Path) -> Part:
    """One section of any kind of options file, with what the file extends."""
    layers, values = _read_layers(path, ()), dict[str, Any]()
    for _, layer in layers:
        values = merge(values, layer)
    if not values.get(key) and not values.keys() & {"datasets", "train"}:
        raise SrganError(f"{path}: has no {key} section. Add one: see docs/options.md.")
    whole = create_model("Whole", **{key: (schema, ...)})  # type: ignore[call-overload]
    try:
        return getattr(whole.model_validate({key: values.get(key) or {}}), key)
    except ValidationError as error:
        raise _explained(error, whole, layers, path) from None


def _explained(
    error: ValidationError, schema: type[BaseModel], layers: list[Layer], path: Path
) -> SrganError:
    faults = dict.fromkeys(_explain(fault, schema, layers, path) for fault in error.errors())
    return SrganError(" ".join(faults))


def _locate(name: str, beside: Path) -> Path:
    for path in (beside / Path(name).expanduser(), RECIPES / f"{name.removesuffix('.yml')}.yml"):
        if path.is_file():
            return path
    packaged = ", ".join(sorted(path.stem for path in RECIPES.glob("*.yml")))
    raise SrganError(f"{beside / name}: no such options file. Give a path, or one of: {packaged}.")


def _read_layers(path: Path, extended_by: tuple[Path, ...]) -> list[Layer]:
    if path.resolve() in extended_by or len(extended_by) > 50:
        raise SrganError(f"{path}: extends itself. Remove the circle of `extends` keys.")
    if path.suffix.lower() == ".toml":
        raise SrganError(
            f"{path}: TOML, as neosr has it, and srgan reads YAML. {_START_FROM_WEIGHTS}"
        )
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise SrganError(f"{path}: holds no `key: value` lines. Start with `extends: x2`.")
    values = {"name": path.stem} | values  # A run never takes the name of the recipe it extends.
    if "netG" in values:
        raise SrganError(
            f"{path}: KAIR's options, which srgan does not read. {_START_FROM_WEIGHTS}"
        )
    if (base := values.pop("extends", None)) is None:
        return [(str(path), values)]
    below = _read_layers(_locate(str(base), path.parent), (*extended_by, path.resolve()))
    return [*below, (str(path), values)]


def _parse_override(text: str) -> dict[str, Any]:
    keys, equals, raw = (part.strip() for part in text.partition("="))
    if not equals:
        raise SrganError(f"--force_yml {text}: write key=value, such as train:total_iter=1000.")
    try:
        value = parse_yaml(raw, "--force_yml", keys.rpartition(":")[2])
    except SrganError:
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


def _explain(fault: ErrorDetails, schema: type[BaseModel], layers: list[Layer], path: Path) -> str:
    keys = [key for key in fault["loc"] if isinstance(key, str) and "[" not in key]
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
    if not any(list(key[:-1]) == keys[:-1] for key in valid):
        return "See docs/options.md."  # Within a list, or under a name of the user's own.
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
