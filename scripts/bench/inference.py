"""One image through `Upscaler`, beside spandrel and BasicSR with the same weights."""

import dataclasses
from functools import partial
from statistics import geometric_mean

import spandrel
import torch
from timing import interleaved, matrix_rate

from srgan import Upscaler
from srgan.basicsr.compat import import_basicsr
from srgan.nets.swinir import SwinIRSpec
from srgan.weights.checkpoints import with_derived

CLASSICAL = SwinIRSpec(embed_dim=180, depths=(6,) * 6, num_heads=(6,) * 6, upsampler="pixelshuffle")


@torch.no_grad()
def run(device: torch.device) -> None:
    rate = matrix_rate(device)
    print(f"Matrix rate: {rate / 1e9:.0f} GFLOP/s")
    for name, spec, sides in (
        ("light", SwinIRSpec(), (48, 128, 256)),
        ("classical", CLASSICAL, (48, 128)),
    ):
        net = spec.build()
        basicsr = import_basicsr("basicsr.archs.swinir_arch").SwinIR(**dataclasses.asdict(spec))
        basicsr.load_state_dict(with_derived(net))
        peers = {
            "spandrel": spandrel.ModelLoader()
            .load_from_state_dict(with_derived(net))
            .to(device)
            .eval(),
            "basicsr": basicsr.to(device).eval(),
        }
        if device.type == "cuda":
            peers["basicsr compiled"] = torch.autocast("cuda", torch.bfloat16)(
                torch.compile(basicsr, dynamic=False)
            )
        ratios = []
        for side in sides:
            ours, image = Upscaler(net, str(device)), torch.rand(1, 3, side, side, device=device)
            ours.warm_up(side, side)
            error = (ours(image) - peers["spandrel"](image)).abs().max()
            times = interleaved(
                {key: partial(call, image) for key, call in ({"ours": ours} | peers).items()}, 5
            )
            own = times.pop("ours")
            ratios.append(times["spandrel"] / own)
            against = ", ".join(
                f"{key} {1e3 * time:.0f} ms ({time / own:.2f}x)" for key, time in times.items()
            )
            print(
                f"{name} {side} px: {_speed(spec, side, own, rate)}; {against};"
                f" differs by {error:.0e}"
            )
        print(f"{name}: {geometric_mean(ratios):.2f}x spandrel as a geometric mean")
    for name in ("face-x2-fast", "face-x2"):
        ours, face = (
            Upscaler.load(name, device=str(device)),
            torch.randint(256, (128, 128, 3)).byte().numpy(),
        )
        ours.warm_up(128, 128)
        own = interleaved({name: partial(ours, face)}, 2)[name]
        print(f"{name} 128 px: {_speed(ours.net.spec, 128, own, rate)}")


def _speed(spec, side: int, seconds: float, rate: float) -> str:
    share = spec.flops_per_pixel * side**2 / seconds / rate
    return f"{1e3 * seconds:.1f} ms, {share:.0%} of the matrix rate"
