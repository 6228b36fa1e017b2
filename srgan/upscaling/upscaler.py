"""`Upscaler`: images of any kind and size in, the same kind out."""

import copy
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args, overload

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.engines.engine import Engine, EngineName, Precision
from srgan.errors import SrganError
from srgan.media.batching import by_shape
from srgan.media.images import Picture, from_pil, read_image
from srgan.media.tensors import check_range, from_unit, to_grey, to_unit
from srgan.nets import Network
from srgan.nets.recurrent import RecurrentNet
from srgan.process.devices import is_out_of_memory, pick_device
from srgan.upscaling import tiling
from srgan.upscaling.aligned import AlignedFaces
from srgan.upscaling.channels import is_colourless, through_network
from srgan.upscaling.detail import reduction_for, resized
from srgan.upscaling.memory import Memory
from srgan.weights.generators import bundled_names, default_model
from srgan.weights.sharpness import load_with_sharpness

MAX_OUTPUT_PIXELS = 2 * 10**9
CPU_MEMORY_MB = 800
CPU_BATCH_PIXELS = 10_000  # More images at once than this would only spill out of the cache.
# A picture that has been reduced has further to go than a model for x2 takes it.
_FOR_REDUCED = {"face-x2": "face-x4", "face-x2-gan": "face-x4-gan"}


class Upscaler:
    """Enlarges and cleans faces.

    Colour is RGB. Integers span their type (uint8 or uint16), and floats [0, 1]. Arrays are
    (height, width), (height, width, channels) or a batch of those; tensors have channels first.
    """

    def __init__(
        self,
        net: Network,
        device: str = "auto",
        engine: EngineName = "auto",
        precision: Precision = "auto",
        memory_mb: float | None = None,
        scale: int | None = None,
    ) -> None:
        """`memory_mb` bounds the network's working memory; larger images are tiled.

        A `scale` of 1 cleans an image at its size. A model for aligned faces takes any scale.
        """
        for value, kind in ((engine, EngineName), (precision, Precision)):
            if value not in get_args(kind):
                raise SrganError(f"{value!r} is not one of {', '.join(get_args(kind))}.")
        if memory_mb is not None and not 0 < memory_mb < 2**40:
            raise SrganError(f"A memory of {memory_mb} MB is no bound. Give a number above zero.")
        spec = net.spec
        if scale not in (None, 1, spec.upscale, *(range(2, 9) if spec.aligned_side else ())):
            raise SrganError(
                f"The model enlarges by {spec.upscale}, not {scale}. Leave out one of the two."
            )
        self.device, self.scale = pick_device(device), scale or spec.upscale
        self.net = net.to(self.device)
        self.engine = Engine(self.net, self.device, engine, precision)
        self._settings: dict[str, Any] = {"engine": engine, "precision": precision}
        self._settings |= {"device": str(self.device), "memory_mb": memory_mb}
        if memory_mb is None:
            on_cuda = self.device.type == "cuda"
            memory_mb = (
                torch.cuda.mem_get_info(self.device)[0] / 2**22 if on_cuda else CPU_MEMORY_MB
            )
        self.tile_pixels = max(1, int(memory_mb * 2**20 / spec.bytes_per_pixel))
        self.batch_pixels = CPU_BATCH_PIXELS if self.device.type == "cpu" else 2**20
        self.fits_detail = False  # Whether a large, soft picture is first reduced.
        self.name = spec.type
        self.sharpness: float | None = None  # As it was asked for.
        self.memory: Memory | None = None  # Only `following` gives one.
        self._steps = None  # Shared by all that follow a video, so that it compiles once.
        if isinstance(net, RecurrentNet):
            self._steps = Engine(net.step, self.device, engine, precision)

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        fit_detail: bool | None = None,
        sharpness: float | None = None,
        **settings: Any,
    ) -> Self:
        """Open whatever `--model` takes: by default, the bundled one for `scale`.

        `fit_detail` is on for bundled models, so that anyone else's gives its makers' results.
        `sharpness` moves from a faithful model, at 0, to its adversarial fine-tuning, at 1.
        """
        model = model or default_model(settings.get("scale"))
        upscaler = cls(load_with_sharpness(model, sharpness), **settings)
        upscaler.name, upscaler.sharpness = str(model), sharpness
        upscaler.fits_detail = str(model) in bundled_names() if fit_detail is None else fit_detail
        return upscaler

    def for_video(self) -> Self:
        """One that treats every frame alike, however soft."""
        steady = copy.copy(self)
        steady.fits_detail, steady.memory = False, None
        return steady

    def following(self) -> Self:
        """One for the frames of one video, in order. A recurrent model remembers them in it."""
        own = self.for_video()
        if isinstance(self.net, RecurrentNet) and self._steps:
            own.memory = Memory(self.net, self._steps, self.tile_pixels)
        return own

    def expect(self, pixels: int) -> None:
        """Say how much work is coming, so that a faster engine can start at once."""
        (self.memory.engine if self.memory else self.engine).expect(pixels)

    def check_size(self, width: int, height: int, name: object = "The image") -> None:
        if width * height * self.scale**2 > MAX_OUTPUT_PIXELS:
            raise SrganError(
                f"{name}: enlarged by {self.scale}, it would pass the limit of"
                f" {MAX_OUTPUT_PIXELS // 10**6} megapixels. Crop it, or use a smaller scale."
            )

    def warm_up(self, height: int, width: int) -> None:
        """Prepare the fastest engine for this size now, and not once enough work has come."""
        tiled = height * width > self.tile_pixels
        if self._steps:
            self._steps.accelerate(None)
        shape = None if tiled else (1, self.net.spec.channels, height, width)
        for kind in (torch.float32, torch.uint8):
            self.engine.accelerate(shape, is_8_bit=kind == torch.uint8)
            for _ in range(3 if self.device.type == "cuda" else 1):  # CUDA records on the third.
                self(torch.zeros(1, 3, height, width, dtype=kind))

    @overload
    def __call__(self, image: Tensor) -> Tensor: ...
    @overload
    def __call__(self, image: np.ndarray) -> np.ndarray: ...
    @overload
    def __call__(self, image: Picture) -> Picture: ...
    @overload
    def __call__(self, image: Image.Image | str | Path) -> Image.Image: ...

    def __call__(self, image: Any) -> Any:
        """A path gives a PIL image, as a PIL image does: upright, and with its colour profile."""
        if isinstance(image, Tensor):
            _check(image, channel_axis=-3)
            large = self._enlarge(image.detach()[(None,) * (4 - image.ndim)])
            return large[(0,) * (4 - image.ndim)].contiguous()
        if isinstance(image, np.ndarray):
            native = np.array(image, image.dtype.newbyteorder("="), order="C")
            _check(pixels := torch.from_numpy(native), channel_axis=-1)
            batch = pixels if image.ndim == 4 else torch.atleast_3d(pixels)[None]
            large = self._enlarge(batch.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            return (
                large if image.ndim == 4 else large[0] if image.ndim == 3 else large[0, ..., 0]
            ).numpy()
        if isinstance(image, Picture):
            return image.with_pixels(self(image.pixels))
        if isinstance(image, Image.Image):
            return self(from_pil(image)).to_tagged_pil()
        if isinstance(image, str | Path):
            return self(read_image(Path(image))).to_tagged_pil()
        raise SrganError(
            f"Cannot upscale a {type(image).__name__}. Give an image, array or tensor."
        )

    def pictures(self, pictures: Sequence[Picture]) -> list[Picture]:
        """Upscale several, together where their size and type allow."""
        results = by_shape(self, [picture.pixels for picture in pictures])
        return [picture.with_pixels(own) for picture, own in zip(pictures, results, strict=True)]

    @torch.no_grad()
    def _enlarge(self, pixels: Tensor) -> Tensor:
        self.check_size(pixels.shape[3], pixels.shape[2])
        if self.net.spec.aligned_side:
            return torch.cat([self._aligned(image, self.scale) for image in pixels.split(1)])
        if self.memory:
            return torch.cat([self._remembering(frame) for frame in pixels.split(1)])
        factors = [reduction_for(image) if self.fits_detail else 1 for image in pixels]
        if max(factors) == 1:
            return self._at_working_size(pixels, 1)
        return torch.cat(list(map(self._at_working_size, pixels.split(1), factors)))

    def _at_working_size(self, pixels: Tensor, reduction: int) -> Tensor:
        height, width = pixels.shape[2:]
        size = round(height / reduction), round(width / reduction)
        worker = self if reduction <= 2 else self._for_reduced
        large = worker._in_pieces(resized(pixels, *size, Image.Resampling.BICUBIC))
        return self._at_scale(large, height, width)

    def _remembering(self, frame: Tensor) -> Tensor:
        assert self.memory
        large = through_network(self.memory, to_unit(frame).to(self.device), 3)
        large = _kept_grey(large, is_colourless(frame)).to(frame.device)
        return self._at_scale(from_unit(large, frame.dtype), *frame.shape[2:])

    def _at_scale(self, large: Tensor, height: int, width: int) -> Tensor:
        return resized(large, height * self.scale, width * self.scale, Image.Resampling.LANCZOS)

    @cached_property
    def _for_reduced(self) -> "Upscaler":
        if self.name not in _FOR_REDUCED:
            return self
        return Upscaler.load(_FOR_REDUCED[self.name], sharpness=self.sharpness, **self._settings)

    @cached_property
    def _aligned(self) -> AlignedFaces:
        return AlignedFaces(self._whole, self.net.spec.aligned_side or 0, str(self.device))

    def _whole(self, images: Tensor, is_8_bit: bool = False) -> Tensor:
        def network(batch: Tensor) -> Tensor:
            return self.engine(batch, is_8_bit)

        return through_network(network, images.to(self.device), self.net.spec.channels)

    def _in_pieces(self, pixels: Tensor) -> Tensor:
        (count, _, height, width), spec = pixels.shape, self.net.spec
        if count * height * width > max(self.batch_pixels, min(height * width, self.tile_pixels)):
            self.engine.expect(count * height * width)  # It comes in several pieces.
        colourless = is_colourless(pixels)

        def enlarge_piece(piece: Tensor, images: slice) -> Tensor:
            return _kept_grey(self._whole(piece, pixels.dtype == torch.uint8), colourless[images])

        while True:
            plan = tiling.pieces(
                count,
                height,
                width,
                self.tile_pixels,
                self.batch_pixels,
                spec.tile_grid,
                spec.fixed_size,
            )
            try:
                return tiling.assemble(enlarge_piece, pixels, spec.upscale, plan)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                tried = min(self.tile_pixels, count * height * width)
                if tried <= tiling.smallest_tile(spec.tile_grid) ** 2:
                    raise SrganError(
                        f"{self.device} is out of memory even for the smallest tile. Free some."
                    ) from error
                self.tile_pixels = tried // 2


def _kept_grey(large: Tensor, was_colourless: Tensor) -> Tensor:
    if was_colourless.any():
        large[was_colourless, :3] = to_grey(large[was_colourless, :3])
    return large


def _check(pixels: Tensor, channel_axis: int) -> None:
    shape = tuple(pixels.shape)
    if not 2 <= len(shape) <= 4 or 0 in shape or (len(shape) > 2 and shape[channel_axis] > 4):
        raise SrganError(
            f"Shape {shape} is not an image. Arrays are (height, width, channels) and tensors"
            " (channels, height, width), with 1 to 4 channels and an optional batch axis in front."
        )
    check_range(pixels)
