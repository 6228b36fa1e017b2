"""Matrix products in the forms that PyTorch is fastest at, in fp32 on a CPU.

Its own go to MKL, which is slow on narrow matrices, and on AMD's processors.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _goes_to_mkl(values: Tensor) -> bool:
    in_graph = torch.jit.is_tracing() or torch.compiler.is_compiling()
    is_fp32 = values.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return values.is_cpu and is_fp32 and not in_graph


def project(layer: nn.Linear, windows: Tensor) -> Tensor:
    """`layer(windows)`. As a convolution it goes to oneDNN."""
    if not _goes_to_mkl(windows):
        return layer(windows)
    rows = windows.unsqueeze(1).permute(0, 3, 1, 2)
    return F.conv2d(rows, layer.weight[:, :, None, None], layer.bias).permute(0, 2, 3, 1).squeeze(1)


def mix(attention: Tensor, values: Tensor) -> Tensor:
    """`attention @ values`."""
    return _WideProduct.apply(attention, values) if _goes_to_mkl(values) else attention @ values


class _WideProduct(torch.autograd.Function):
    """Each result that has a head's few columns is computed as its transpose."""

    @staticmethod
    def forward(ctx: Any, attention: Tensor, values: Tensor) -> Tensor:
        ctx.save_for_backward(attention, values := values.contiguous())
        return (values.mT @ attention.mT).mT

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        (attention, values), gradient = ctx.saved_tensors, gradient.contiguous()
        return gradient @ values.mT, (gradient.mT @ attention).mT
