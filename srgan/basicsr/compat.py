"""The one way in which the project imports BasicSR, an optional reference and peer."""

import importlib
import sys
from types import ModuleType

from srgan.errors import SrganError


def import_basicsr(module: str = "basicsr") -> ModuleType:
    """Import `module`, first supplying a torchvision module that release 1.4.2 still asks for."""
    from torchvision.transforms import functional

    # BasicSR takes only `rgb_to_grayscale` from it, which the public module has too.
    sys.modules.setdefault("torchvision.transforms.functional_tensor", functional)
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise SrganError(
            f"BasicSR needs {error.name}. In the checkout:"
            ' pip install ".[basicsr]" && pip install --no-deps basicsr==1.4.2'
        ) from error
