"""A user's own network, as `FILE.py:NAME`."""

import hashlib
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from srgan.errors import SrganError, first_line
from srgan.nets.foreign.wrapping import Wrapped, probe_rules, run_in_multiples
from srgan.nets.spec import Network, Spec
from srgan.process.user_code import load_object, split_name


@dataclass(frozen=True)
class PythonSpec(Spec):
    type: str = "Python"
    digest: str = ""  # Of its source, which decides its output as much as its weights do.
    in_chans: int = 3
    multiple: int = 1

    @property
    def channels(self) -> int:
        return self.in_chans

    @property
    def tile_grid(self) -> int:
        return math.lcm(8, self.multiple)


class PythonNet(Wrapped):
    spec: PythonSpec

    def forward(self, images: Tensor) -> Tensor:
        return run_in_multiples(self.model, images, self.spec.multiple, self.spec.upscale)


class _Function(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, images: Tensor) -> Tensor:
        return self.function(images)


def python_net(name: str) -> Network:
    """`NAME` is a module, a class or function that makes one, or a function of images."""
    found = load_object(name)
    if not isinstance(found, nn.Module):
        try:
            needs_arguments = any(
                each.default is each.empty
                and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
                for each in inspect.signature(found).parameters.values()
            )
            found = _Function(found) if needs_arguments and not inspect.isclass(found) else found()
        except Exception as error:  # It is anyone's code.
            raise SrganError(
                f"{name}: cannot be made ({first_line(error)}). Give its arguments defaults."
            ) from error
    if isinstance(found, Network):
        return found
    if not isinstance(found, nn.Module):
        raise SrganError(f"{name}: gives a {type(found).__name__}. Make it a torch.nn.Module.")
    first = next((layer for layer in found.modules() if isinstance(layer, nn.Conv2d)), None)
    channels = 1 if first and first.in_channels == 1 else 3
    scale, multiple = probe_rules(found.eval(), channels, name)
    file, attribute = split_name(name)
    digest = hashlib.sha256(Path(file).read_bytes() + attribute.encode()).hexdigest()
    return PythonNet(PythonSpec("Python", scale, digest, channels, multiple), found)
