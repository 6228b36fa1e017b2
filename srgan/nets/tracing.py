"""One graph of a network, with free batch, height and width, for other runtimes to take."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from srgan.errors import SrganError, first_line
from srgan.nets.foreign.onnx_file import OnnxNet
from srgan.nets.spec import Network

TOLERANCE = 1e-3
_CHECKED_AT = ((1, 37, 53), (3, 8, 16), (1, 3, 5))  # batch, height, width: none is the traced one


@contextmanager
def tracing(net: Network, shape: tuple[int, ...] | None = None) -> Iterator[Tensor]:
    """Yield the input to trace with: by default of sizes that no constant could be taken for."""
    with warnings.catch_warnings(action="ignore"), torch.inference_mode(False), torch.no_grad():
        yield torch.zeros(shape or (2, net.spec.channels, 19, 29))


@torch.no_grad()
def onnx_graph(net: Network) -> bytes:
    """Of a network on the CPU, checked against it at sizes that were not traced."""
    try:
        graph = _exported(net)
        theirs = OnnxNet(graph, net.spec.type)
        draw = torch.Generator().manual_seed(0)
        for batch, height, width in _CHECKED_AT:
            images = torch.rand(batch, net.spec.channels, height, width, generator=draw)
            expected, actual = net(images), theirs(images)
            if expected.shape != actual.shape or not (expected - actual).abs().max() <= TOLERANCE:
                raise SrganError(f"it differs from PyTorch at {height} x {width}")
    except Exception as error:  # The exporter has many types for an operation that it lacks.
        raise SrganError(f"no ONNX graph can be made of it ({first_line(error)})") from error
    return graph


def _exported(net: Network) -> bytes:
    import onnx

    file = io.BytesIO()
    with tracing(net) as example:
        torch.onnx.export(
            net,
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["enlarged"],
            dynamic_axes={
                "image": {0: "batch", 2: "height", 3: "width"},
                "enlarged": {0: "batch", 2: "enlarged_height", 3: "enlarged_width"},
            },
            opset_version=17,
            dynamo=False,  # The same trace as the CPU engine's, and made in a fraction of the time.
        )
    model = onnx.load_from_string(file.getvalue())
    model.metadata_props.add(key="tile_grid", value=str(net.spec.tile_grid))
    return model.SerializeToString()
