"""What `--condition` names: fixed damage, or that of an options file or a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from srgan.degradation.conditions import CONDITIONS, DESCRIPTIONS
from srgan.degradation.options import Degradation
from srgan.errors import SrganError
from srgan.runs.options_file import read_section


class Condition(NamedTuple):
    name: str
    description: str
    damage: Degradation | None  # None where the inputs are taken as they are.


def named_conditions(names: Iterable[str], also: Iterable[Condition] = ()) -> list[Condition]:
    """Each once. `also` are valid beside the fixed conditions."""
    known = {each.name: each for each in also}
    known |= {name: Condition(name, DESCRIPTIONS[name], own) for name, own in CONDITIONS.items()}
    found: list[Condition] = []
    for name in dict.fromkeys(names):
        condition = known.get(name) or _from_file(Path(name).expanduser(), list(known))
        while name not in known and condition.name in (*known, *(each.name for each in found)):
            condition = condition._replace(name=f"{condition.name}_file")
        found.append(condition)
    return found


def _from_file(path: Path, known: list[str]) -> Condition:
    file = path / "options.yml" if path.is_dir() else path
    if not file.is_file():
        raise SrganError(
            f"No condition {path}. Choose from {', '.join(known)}, an options file or a run folder."
        )
    damage = read_section(Degradation, "degradation", file)
    # Training mixes in clean and grey samples, which are no part of a camera's damage.
    plain = {key: 0 for key in ("clean_prob", "grey_prob") if getattr(damage, key) < 1}
    name = path.resolve().name if path.is_dir() else path.stem
    description = f"the degradation of {path.resolve().name}, without its clean and grey samples"
    return Condition(name, description, damage.model_copy(update=plain | {"target_noise": 0}))
