"""One image through `Upscaler`, beside spandrel and BasicSR with the same weights."""

import dataclasses
from functools import partial
from statistics import geometric_mean

import spandrel
import torch
from timing import interleaved, matrix_rate

from srgan import Upscaler
from srgan.basicsr.compat import import_basicsr
from srgan.nets import Spec
from srgan.nets.compact import CompactSpec
from srgan.nets.swinir import SwinIRSpec
from srgan.process.devices import has_fast_bf16
from srgan.weights.checkpoints import with_derived

LIGHT_SIZES = ((40, 40), (40, 56), (64, 64), (136, 104), (184, 200), (256, 256))
CLASSICAL = SwinIRSpec(embed_dim=180, depths=(6,) * 6, num_heads=(6,) * 6, upsampler="pixelshuffle")
# The network of realesr-general-x4v3. Its time does not depend on its weights.
REAL_ESRGAN = CompactSpec(upscale=4, num_feat=64, num_conv=32)


@torch.no_grad()
def run(device: torch.device) -> None:
    print(f"Matrix rate: {matrix_rate(device) / 1e9:.0f} GFLOP/s")
    _beside_peers("SwinIR-light", SwinIRSpec(), LIGHT_SIZES, device)
    _beside_peers("SwinIR classical", CLASSICAL, ((48, 48), (128, 128)), device)
    theirs = _in_spandrel(REAL_ESRGAN.build(), device)
    for side in (64, 128):
        image = torch.rand(1, 3, side, side, device=device)
        rivals = {"realesr-general-x4v3": partial(theirs, image)}
        for name in ("face-x4-gan", "face-x2", "face-x2-fast"):
            (ours := Upscaler.load(name, device=str(device))).warm_up(side, side)
            rivals[f"{name} in fp32"] = partial(ours, image)
            rivals[f"{name} in 8 bits"] = partial(ours, (255 * image).byte())
        print(f"{side} px: {_listed(interleaved(rivals, 4), 'realesr-general-x4v3')}")


def _beside_peers(
    name: str, spec: Spec, sizes: tuple[tuple[int, int], ...], device: torch.device
) -> None:
    net = spec.build()
    basicsr = import_basicsr("basicsr.archs.swinir_arch").SwinIR(**dataclasses.asdict(spec))
    basicsr.load_state_dict(with_derived(net))
    peers = {"spandrel": _in_spandrel(net, device), "basicsr": basicsr.to(device).eval()}
    if device.type == "cuda":
        compiled = torch.compile(basicsr, dynamic=False)
        peers["basicsr compiled"] = torch.autocast("cuda", torch.bfloat16)(compiled)
    ratios: dict[str, list[float]] = {"fp32": []} | ({"bf16": []} if has_fast_bf16(device) else {})
    for size in sizes:
        image = torch.rand(1, 3, *size, device=device)
        ours = {precision: Upscaler(net, str(device), precision=precision) for precision in ratios}
        for each in ours.values():
            each.warm_up(*size)
        error = (ours["fp32"](image) - peers["spandrel"](image)).abs().max()
        times = interleaved({key: partial(call, image) for key, call in (ours | peers).items()}, 4)
        for precision, own in ratios.items():
            own.append(times["spandrel"] / times[precision])
        print(f"{name}, {size}: {_listed(times, 'spandrel')}; differs by {error:.0e}", flush=True)
    for precision, own in ratios.items():
        print(f"{name} in {precision}: {geometric_mean(own):.2f}x spandrel as a geometric mean")


def _in_spandrel(net: torch.nn.Module, device: torch.device) -> spandrel.ImageModelDescriptor:
    return spandrel.ModelLoader().load_from_state_dict(with_derived(net)).to(device).eval()


def _listed(times: dict[str, float], peer: str) -> str:
    return ", ".join(
        f"{name} {1e3 * time:.1f} ms ({times[peer] / time:.2f}x)" for name, time in times.items()
    )
