"""Whole photos: the model enhances each face, and something quicker enlarges the rest."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from srgan.faces.crops import Region, blend
from srgan.faces.detection import Face, FaceDetector, import_opencv
from srgan.media.images import Picture
from srgan.upscaling import tiling
from srgan.upscaling.channels import through_network
from srgan.upscaling.upscaler import Upscaler

# Grain that a model removes, in levels of 255, beyond which its patch would stand out.
_VISIBLE_GRAIN = 2.5


class EnhancedFace(NamedTuple):
    face: Face  # In source pixels.
    region: Region
    crop: Picture
    to_source: np.ndarray  # 2 x 3: (x, y, 1) in the crop to (x, y) in the source.


class Surroundings:
    """Enlarges all but the faces: by bicubic, or in a noisy picture by the fast model."""

    def __init__(self, upscaler: Upscaler) -> None:
        self.scale, self.device = upscaler.scale, str(upscaler.device)
        self.is_noisy: bool | None = None  # Decided at the first face, so a video cannot flicker.

    @cached_property
    def _cleaner(self) -> Upscaler:
        return Upscaler.load("face-x2-fast", device=self.device).for_video()

    def around(self, pixels: np.ndarray, crops: list[tuple[Region, np.ndarray]]) -> np.ndarray:
        """The enlarged picture, with the enhanced crops faded in. The last lies on top."""
        scale = self.scale
        if crops and self.is_noisy is None:
            region, crop = crops[-1]
            self.is_noisy = grain_removed(region.of(pixels), crop, scale) > _VISIBLE_GRAIN
        if self.is_noisy:
            canvas = interpolated(self._cleaner(pixels), scale / self._cleaner.scale)
        else:
            canvas = interpolated(pixels, scale)
        for region, crop in crops:
            blend(canvas, crop, region, scale)
        return canvas


def grain_removed(raw: np.ndarray, enhanced: np.ndarray, scale: int) -> float:
    """In levels of 255. A low quantile, since sharper edges differ too, but only in places."""
    plain, every = interpolated(raw, scale), slice(None, None, scale)
    change = enhanced[every, every].astype(np.float32) - plain[every, every]
    steps = abs(change[:, 2:] - change[:, :-2]).max(2) * 255 / np.iinfo(plain.dtype).max
    return float(np.quantile(steps, 0.3)) if steps.size else 0


def enhance_faces(
    upscaler: Upscaler, detector: FaceDetector, photo: Picture
) -> tuple[Picture, list[EnhancedFace]]:
    """The enlarged photo, and its faces from the largest down."""
    scale, (height, width), faces = upscaler.scale, photo.pixels.shape[:2], []
    for face in detector(photo.to_srgb()):
        region = Region.around(face.box, width, height)
        crop = photo.with_pixels(upscaler(region.of(photo.pixels)), scale)
        faces.append(EnhancedFace(face, region, crop, region.to_source(scale)))
    crops = [(each.region, each.crop.pixels) for each in reversed(faces)]  # The nearest on top.
    return photo.with_pixels(Surroundings(upscaler).around(photo.pixels, crops)), faces


def interpolated(pixels: np.ndarray, scale: float) -> np.ndarray:
    """Bicubic, on the same pixel centres as the model."""
    cv2, (height, width, channels) = import_opencv(), pixels.shape
    if channels in (1, 3) or scale < 1 or scale % 1:
        method = cv2.INTER_CUBIC if scale >= 1 else cv2.INTER_AREA
        size = round(width * scale), round(height * scale)
        return np.atleast_3d(cv2.resize(pixels, size, interpolation=method))

    def bicubic(colour: Tensor) -> Tensor:
        return F.interpolate(colour, scale_factor=scale, mode="bicubic")

    # Transparency needs the same care here as in the model.
    batch, whole = torch.from_numpy(pixels).permute(2, 0, 1)[None], int(scale)
    plan = tiling.pieces(1, height, width, tile_pixels=2**21 // whole**2, batch_pixels=1, window=1)
    large = tiling.assemble(lambda piece, _: through_network(bicubic, piece, 3), batch, whole, plan)
    return large[0].permute(1, 2, 0).numpy()
