"""`FILE.py:NAME`: a user's own network, loss, degradation or classifier.

Only a name that the user gave, on the command line or in an options file, ever comes here.
"""

import hashlib
import importlib.util
import inspect
import sys
from functools import partial
from pathlib import Path
from typing import Any

from srgan.errors import SrganError, first_line


def names_code(name: object) -> bool:
    return isinstance(name, str | Path) and str(name).rpartition(":")[0].lower().endswith(".py")


def split_name(name: str | Path) -> tuple[Path, str]:
    file, _, attribute = str(name).rpartition(":")
    return Path(file).expanduser(), attribute


def load_object(name: str | Path) -> Any:
    """Run the file as a script would be, so that it can import its neighbours."""
    file, attribute = split_name(name)
    if not file.is_file():
        raise SrganError(f"{file}: no such file. Check the path.")
    source = file.read_bytes()
    module_name = f"srgan_user_{hashlib.sha256(source).hexdigest()[:16]}"
    spec = importlib.util.spec_from_file_location(module_name, file)
    assert spec
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder := str(file.resolve().parent))
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:  # It is anyone's code.
        raise SrganError(
            f"{file}: fails to run ({type(error).__name__}: {first_line(error)}). Correct it."
        ) from error
    finally:
        sys.path.remove(folder)
    if not callable(found := getattr(module, attribute, None)):
        raise SrganError(
            f"{file}: defines no class, module or function {attribute}. Check the name."
        )
    return found


def configured(name: str, settings: dict[str, Any]) -> Any:
    """A class is made with the settings, and a function gets them at each call."""
    found = load_object(name)
    try:
        if inspect.isclass(found):
            return found(**settings)
        if settings:
            inspect.signature(found).bind_partial(**settings)
            return partial(found, **settings)
    except TypeError as error:
        raise SrganError(f"{name}: {first_line(error)}. Correct its options.") from error
    return found
