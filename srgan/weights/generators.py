"""Whatever `--model` names, as a network: bundled, ours, anyone's checkpoint, ONNX or Python."""

import copy
import dataclasses
import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from srgan.errors import SrganError, first_line, some_of
from srgan.nets import ARCHITECTURES, Network, Spec
from srgan.nets.budget import fitting_file
from srgan.nets.foreign.onnx_file import OnnxNet
from srgan.nets.foreign.python_file import python_net
from srgan.nets.foreign.spandrel_model import SpandrelNet, spandrel_net
from srgan.nets.spec import Tensors
from srgan.nets.tracing import onnx_graph
from srgan.process.user_code import names_code, split_name
from srgan.weights.checkpoints import (
    check_version,
    encode_weights,
    misfits,
    read_checkpoint,
    read_notes,
    unwrap,
    without_derived,
)

# Version 2 adds the networks of others, and recurrent ones. All else is still of version 1.
FORMAT_VERSION = 2
BUNDLED = Path(__file__).parent / "bundled"
FAITHFUL = "faithful"  # A run keeps its generator from before the adversarial phase by this name.
_GRAPH = "srgan.onnx_graph"  # Lets a user's own network open again without its code.

log = logging.getLogger(__name__)


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.safetensors"))


def default_model(scale: int | None) -> str:
    if (name := f"face-x{2 if scale in (None, 1) else scale}") not in bundled_names():
        raise SrganError(
            f"No bundled model enlarges by {scale}. Use 1, 2, 4 or 8, or give a --model."
        )
    return name


def locate(model: str | Path) -> Path:
    """The file behind a model's name."""
    if str(model) in bundled_names():
        return BUNDLED / f"{model}.safetensors"
    path = split_name(model)[0] if names_code(model) else Path(model).expanduser()
    if path.is_dir():  # A run folder.
        path = path / "models" / "net_g_latest.safetensors"
    if not path.is_file():
        raise SrganError(
            f"{path}: no such model. Give a weights file, or one of: {', '.join(bundled_names())}."
        )
    return path


def load_generator(model: str | Path, param_key: str | None = None) -> Network:
    path = locate(model)
    if names_code(model):
        with torch.random.fork_rng(devices=[]):
            net = python_net(str(model))
    elif path.suffix.lower() == ".py":
        raise SrganError(f"{path}: name the network in it too, as in {path.name}:MyNet.")
    elif path.suffix.lower() == ".onnx":
        net = OnnxNet(path.read_bytes(), path)
    else:
        checkpoint = read_checkpoint(path)
        try:
            with fitting_file(path):
                net = _from_checkpoint(path, checkpoint, unwrap(checkpoint, param_key))
        except SrganError:
            raise
        except Exception as error:  # Each architecture's detection trips in its own way.
            raise SrganError(
                f"{path}: an incomplete or altered generator ({first_line(error)})."
                " Use a whole one."
            ) from error
    return net.eval().requires_grad_(False)


def read_tensors(model: str | Path, param_key: str | None = None) -> Tensors:
    """The weights alone, for a network that the user's code builds."""
    tensors = unwrap(read_checkpoint(locate(model)), param_key)
    return {name: value for name, value in tensors.items() if name != _GRAPH}


def _from_checkpoint(path: Path, checkpoint: Any, tensors: Tensors) -> Network:
    notes = read_notes(path)
    if "classifier" in notes:
        raise _not_a_generator(path, "an expression classifier")
    if {"format_version", "network"} <= notes.keys():
        check_version(path, int(notes["format_version"]), FORMAT_VERSION)
        if (source := notes.get("source")) is None:
            return _loaded(path, _stated_spec(notes["network"]), tensors)
        if source == "python" and _GRAPH in tensors:
            return OnnxNet(tensors[_GRAPH].numpy().tobytes(), path)
        if source == "python":
            raise SrganError(
                f"{path}: holds the weights of a network in a Python file, and no graph of it."
                " Load them in that file with safetensors, and give FILE.py:NAME."
            )
    resemblance = None
    try:
        for architecture in ARCHITECTURES.values():
            if spec := architecture.detect(tensors):
                return _loaded(path, spec, tensors)
    except (SrganError, LookupError, ValueError) as error:
        resemblance = error  # Many architectures grew from ours, and share its first names.
    try:
        net = spandrel_net(tensors)
    except (RuntimeError, LookupError) as error:
        raise resemblance or error from None
    if net is None:
        raise resemblance or _not_a_generator(path, _describe(checkpoint, tensors))
    return net


def _stated_spec(text: str) -> Spec:
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in json.loads(text).items()
    }
    return ARCHITECTURES[fields["type"]](**fields)


def _loaded(path: Path, spec: Spec, tensors: Tensors) -> Network:
    net, tensors = spec.build(), without_derived(tensors)
    if names := misfits(net, tensors):
        raise SrganError(
            f"{path}: resembles {spec.type}, but differs in {some_of(names, 3)}."
            " Use the weights of a standard one."
        )
    net.load_state_dict(tensors)
    return net


def _not_a_generator(path: Path, held: str) -> SrganError:
    return SrganError(
        f"{path}: holds {held}, not a generator that srgan or spandrel knows."
        " Pick a net_g file, or give the network as ONNX or as FILE.py:NAME."
    )


def _describe(checkpoint: Any, tensors: Tensors) -> str:
    states = {"learner", "optimizers", "param_groups"}
    if isinstance(checkpoint, dict) and checkpoint.keys() & states:
        return "a training or optimiser state"
    if "score" in tensors or any(
        name.endswith(("weight_orig", "linear2.weight")) for name in tensors
    ):
        return "a critic (discriminator)"
    return "another kind of network" if tensors else "no weights"


def encode_generator(net: Network, notes: Mapping[str, str]) -> bytes:
    """A safetensors file. `notes` go in its header: the recipe, the step, any scores."""
    tensors, header = dict(net.state_dict()), {"format_version": "2" if net.spec.remembers else "1"}
    if isinstance(net, SpandrelNet):
        header = {"format_version": "2", "source": "spandrel"}
    elif type(net.spec) not in ARCHITECTURES.values():
        header = {"format_version": "2", "source": "python"}
        try:
            graph = onnx_graph(copy.deepcopy(net).cpu().eval())
            tensors[_GRAPH] = torch.frombuffer(bytearray(graph), dtype=torch.uint8)
        except SrganError as error:
            log.warning("These weights will open only with the network's code: %s.", error)
    header |= {
        "architecture": net.spec.type,
        "scale": str(net.spec.upscale),
        "network": json.dumps(dataclasses.asdict(net.spec)),
    }
    return encode_weights(tensors, {**notes, **header})


def fingerprint(net: Network) -> str:
    """Equal for generators that compute the same, whatever files they came from."""
    digest = hashlib.sha256(repr(net.spec).encode())
    for value in net.state_dict().values():
        digest.update(value.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
