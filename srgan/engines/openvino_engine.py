"""The optimised CPU engine: the PyTorch model, traced and run by OpenVINO."""

import contextlib
import hashlib
from pathlib import Path
from typing import Any

import torch

from srgan import nets
from srgan.nets import Network
from srgan.nets.tracing import tracing
from srgan.process.files import atomic, cache_folder
from srgan.process.openvino import CompiledModel, compile_settings, import_openvino, openvino_core
from srgan.weights.generators import fingerprint

MODELS_CACHED, TOLERANCE, _BF16_TOLERANCE = 32, 1e-4, 0.05
Shape = tuple[int, ...]


def cache_path(net: Network, shape: Shape | None = None, bf16: bool = False) -> Path:
    """Named for the weights, the code that shapes the graph, and the machine's kind."""
    digest = hashlib.sha256(
        f"{fingerprint(net)} {shape} {bf16} {torch.backends.cpu.get_cpu_capability()}".encode()
    )
    for source in sorted(Path(nets.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return cache_folder() / "compiled" / f"{digest.hexdigest()[:32]}.blob"


def compile_network(net: Network, shape: Shape | None = None, bf16: bool = False) -> CompiledModel:
    """Without a shape it runs every size. With one it runs that alone, and a little faster."""
    if not net.spec.traces_any_size:  # Code that is not ours may change, so it is never cached.
        return _checked(CompiledModel.of(_convert(net, shape, bf16), bf16), net, shape or (), bf16)
    path = cache_path(net, shape, bf16)
    with contextlib.suppress(OSError, RuntimeError):
        checksum, _, blob = path.read_bytes().partition(b"\n")
        if checksum == _checksum(blob):  # Else it is damaged, or from another release.
            return CompiledModel(openvino_core().import_model(blob, "CPU", compile_settings(bf16)))
    model = CompiledModel.of(_convert(net, shape, bf16), bf16)
    with contextlib.suppress(OSError):  # A read-only home only costs time.
        _store(path, model.compiled.export_model().getvalue())
    return model


@torch.no_grad()
def _checked(model: CompiledModel, net: Network, shape: Shape, bf16: bool) -> CompiledModel:
    images = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    error = (model(images).clamp(0, 1) - net(images).clamp(0, 1)).abs().max()
    if not error <= (_BF16_TOLERANCE if bf16 else TOLERANCE):
        raise RuntimeError("its output differs from PyTorch's")
    return model


def _convert(net: Network, shape: Shape | None, bf16: bool = False) -> Any:
    openvino = import_openvino()  # Before any part of it, or its telemetry would load.
    # Straight through the front end: `convert_model` reports each use.
    from openvino.frontend import FrontEndManager
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder

    front_end = FrontEndManager().load_by_framework("pytorch")
    with tracing(net, None if net.spec.traces_any_size else shape) as example:
        # The trace records autocast's conversions, so each layer keeps its precision.
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16, cache_enabled=False):
            traced = torch.jit.trace(net, example, check_trace=False)
        decoder = TorchScriptPythonDecoder(traced, example_input=example)  # Must outlive its use.
        model = front_end.convert(front_end.load(decoder))
    image = model.get_parameters()[0]
    image.set_element_type(openvino.Type.f32)
    image.set_partial_shape(openvino.PartialShape(list(shape or (-1, net.spec.channels, -1, -1))))
    model.validate_nodes_and_infer_types()
    ends = openvino.preprocess.PrePostProcessor(model)
    ends.output(0).tensor().set_element_type(openvino.Type.f32)  # NumPy has no bf16.
    return ends.build()


def _checksum(blob: bytes) -> bytes:
    return f"{hashlib.sha256(blob).hexdigest()} {import_openvino().__version__}".encode()


def _store(path: Path, blob: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(_checksum(blob) + b"\n" + blob)
    for old in sorted(path.parent.glob("*.blob"), key=lambda each: -each.stat().st_mtime)[
        MODELS_CACHED:
    ]:
        old.unlink()
