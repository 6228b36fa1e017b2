"""Networks between a faithful one and its adversarial fine-tuning (Wang and others 2018)."""

from pathlib import Path

import torch

from srgan.errors import SrganError
from srgan.nets import Network
from srgan.weights.generators import FAITHFUL, bundled_names, load_generator, locate

SHARP_SUFFIX = "-gan"


def ends_of(model: str | Path) -> tuple[str | Path, str | Path] | None:
    """The faithful and the sharp model, if this is a bundled one or a run that has both."""
    if (name := str(model)) in bundled_names():
        faithful = name.removesuffix(SHARP_SUFFIX)
        sharp = faithful + SHARP_SUFFIX
        return (faithful, sharp) if sharp in bundled_names() else None
    file = locate(model)
    kept = file.with_name(f"net_g_{FAITHFUL}.safetensors")
    return (kept, file) if kept != file and kept.is_file() else None


@torch.no_grad()
def load_with_sharpness(model: str | Path, sharpness: float | None) -> Network:
    """The weights are blended, so it runs as fast as either end. `None` is the model as it is."""
    if sharpness is None:
        return load_generator(model)
    if not 0 <= sharpness <= 1:
        raise SrganError(f"A sharpness of {sharpness} is not from 0 (faithful) to 1 (sharp).")
    if not (ends := ends_of(model)):
        paired = (name for name in bundled_names() if name + SHARP_SUFFIX in bundled_names())
        raise SrganError(
            f"{model}: has no faithful and sharp pair to move between. Leave out the sharpness, or"
            f" use {', '.join(paired)} or a run that has reached its adversarial phase."
        )
    if sharpness in (0, 1):
        return load_generator(ends[int(sharpness)])
    net, sharp = map(load_generator, ends)
    if net.spec != sharp.spec or next(net.parameters(), None) is None:
        raise SrganError(f"{model}: its two ends cannot be blended. Use a sharpness of 0 or 1.")
    for ours, theirs in zip(net.state_dict().values(), sharp.state_dict().values(), strict=True):
        if ours.is_floating_point():
            ours.lerp_(theirs, sharpness)
    return net
