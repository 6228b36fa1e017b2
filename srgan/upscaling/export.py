"""Writes a generator for other programs: ONNX, a BasicSR checkpoint, or safetensors."""

import io
from pathlib import Path

import torch

from srgan.errors import SrganError
from srgan.nets.foreign.onnx_file import OnnxNet
from srgan.nets.tracing import onnx_graph
from srgan.outputs import Outputs
from srgan.weights.checkpoints import read_notes, with_derived
from srgan.weights.generators import bundled_names, encode_generator, locate
from srgan.weights.sharpness import load_with_sharpness


def export(
    model: str | Path, output: Path, overwrite: bool = False, sharpness: float | None = None
) -> None:
    kind, source = output.suffix.lower(), locate(model)
    if kind not in (".onnx", ".pth", ".safetensors"):
        raise SrganError(f"{output}: end the name in .onnx, .pth or .safetensors.")
    outputs = Outputs(
        "export", [str(model) if str(model) in bundled_names() else source], overwrite
    )
    outputs.protect([source])
    outputs.claim(output)
    net = load_with_sharpness(model, sharpness)
    if net.spec.remembers and kind != ".safetensors":
        raise SrganError(
            f"{model}: other programs cannot run its memory of earlier frames."
            " Export it as .safetensors, or export face-x2-fast."
        )
    if isinstance(net, OnnxNet):
        if kind != ".onnx":
            raise SrganError(f"{source}: is a graph, with no PyTorch network. Export to .onnx.")
        outputs.write(output, net.graph)
    elif kind == ".safetensors":
        notes = read_notes(source) if sharpness is None else {"sharpness": str(sharpness)}
        outputs.write(output, encode_generator(net, notes))
    elif kind == ".pth":
        torch.save({"params": with_derived(net)}, file := io.BytesIO())
        outputs.write(output, file.getvalue())
    else:
        try:
            graph = onnx_graph(net)
        except SrganError as error:
            raise SrganError(f"{output}: not written, since {error}. Export to .pth.") from error
        outputs.write(output, graph)
