"""The one pipeline that turns sharp faces into damaged ones, for training and every comparison."""

import numpy as np
from numpy.random import Generator
from torch import Tensor

from srgan.degradation.noise import with_noise
from srgan.degradation.optics import resize
from srgan.degradation.options import Chain, Degradation, SecondRound
from srgan.degradation.stage import Clip, log_uniform, pick, to_bytes
from srgan.media.tensors import LUMA, from_frames, to_frames

_CLEAN = Chain(downsamplers={"bicubic": 1})


def degrade(
    targets: Tensor, scale: int, options: Degradation, rng: Generator
) -> tuple[Tensor, Tensor]:
    """Inputs `scale` times smaller, and their targets. Each image has a camera of its own."""
    pairs = [
        degrade_clip(image[None], scale, options, rng, lot)
        for image, lot in zip(to_frames(targets), spread_lots(len(targets), rng), strict=True)
    ]
    inputs, truth = (from_frames(np.concatenate(side)) for side in zip(*pairs, strict=True))
    return inputs.to(targets.device), truth.to(targets.device)


def spread_lots(count: int, rng: Generator) -> np.ndarray:
    """Evenly spaced lots give every batch its share of each chain, which steadies training."""
    return rng.permutation((np.arange(count) + rng.random()) / count)


def degrade_clip(
    targets: Clip, scale: int, options: Degradation, rng: Generator, lot: float | None = None
) -> tuple[Clip, Clip]:
    """As `degrade`, for the frames of one camera. `lot`, from 0 up to 1, picks the chain."""
    chain = _chain_for(rng.random() if lot is None else lot, options)
    is_grey = rng.random() < options.grey_prob
    if is_grey:
        targets = to_bytes(targets @ np.array(LUMA, np.float32)[:, None]).repeat(3, axis=3)
    inputs = _through(chain, targets, scale, is_grey, rng)
    if options.target_noise:
        targets = with_noise(targets, options.target_noise, rng)
    return inputs, targets


def _chain_for(lot: float, options: Degradation) -> Chain:
    if lot < options.clean_prob:
        return _CLEAN
    lot = (lot - options.clean_prob) / (1 - options.clean_prob)
    for chain in options.everyday_chains:
        if lot < chain.share:
            return chain
        lot -= chain.share
    return options


def _through(chain: Chain, clip: Clip, scale: int, is_grey: bool, rng: Generator) -> Clip:
    height, width = clip.shape[1] // scale, clip.shape[2] // scale
    again = chain.second_round
    if again and rng.random() >= again.prob:
        again = None
    if chain.blur and chain.blur.happens(rng):
        clip = chain.blur.apply(clip, rng, scale)
    factor = log_uniform(again.size, rng) if again else 1
    first_height, first_width = (max(1, round(side * factor)) for side in (height, width))
    clip = resize(clip, first_height, first_width, pick(chain.downsamplers, rng.random()))
    for stage in chain.before_saving:
        if stage.happens(rng):
            clip = stage.apply(clip, rng)
    if is_grey:  # Its noise is grey too.
        clip = clip[..., 1:2].repeat(3, axis=3)
    clip = _saved(chain, clip, rng)
    if again:
        clip = _saved(again, resize(clip, height, width, pick(again.resamplers, rng.random())), rng)
    return clip


def _saved(codecs: Chain | SecondRound, clip: Clip, rng: Generator) -> Clip:
    for codec in (codecs.video, codecs.webp, codecs.jpeg):
        if codec and codec.happens(rng):
            return codec.apply(clip, rng)
    return clip
