"""For models that take only aligned faces, such as GFPGAN: cut each out, and paste it back."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.faces.alignment import fit_template
from srgan.faces.crops import oval
from srgan.faces.detection import Face, FaceDetector, import_opencv
from srgan.media.images import Picture
from srgan.media.tensors import from_unit, to_frames, to_unit
from srgan.upscaling.detail import resized


class AlignedFaces:
    def __init__(self, restore: Callable[[Tensor], Tensor], side: int, device: str) -> None:
        self.restore, self.side, self.device = restore, side, device

    @cached_property
    def detector(self) -> FaceDetector:
        return FaceDetector(self.device)

    def __call__(self, image: Tensor, scale: int) -> Tensor:
        """A batch of one. All but its faces is enlarged by bicubic."""
        photo = to_unit(image.cpu())
        size = photo.shape[2] * scale, photo.shape[3] * scale
        canvas = resized(photo, *size, Image.Resampling.BICUBIC).clone()
        colours = 3 if photo.shape[1] > 2 else 1
        for face in reversed(self.detector(Picture(to_frames(photo)[0]).to_srgb())):
            self._paste(photo[0, :colours], canvas[0, :colours], face, scale)
        return from_unit(canvas, image.dtype).to(image.device)

    def _paste(self, photo: Tensor, canvas: Tensor, face: Face, scale: int) -> None:
        turn, shift = fit_template(face.landmarks)
        crop = _warped(photo, turn / self.side, shift, self.side, self.side)
        restored = self.restore(crop[None].clamp(0, 1))[0].cpu()
        corners = (turn * np.array([0, 1, 1j, 1 + 1j]) + shift) * scale
        left, right = np.clip([corners.real.min(), corners.real.max() + 1], 0, canvas.shape[2])
        top, bottom = np.clip([corners.imag.min(), corners.imag.max() + 1], 0, canvas.shape[1])
        under = canvas[:, int(top) : int(bottom), int(left) : int(right)]
        side = restored.shape[1]
        weight = torch.from_numpy(oval(side, side, slice(None)))[None]
        step = side / (turn * scale)
        origin = (complex(int(left), int(top)) - shift * scale) * step
        layers = _warped(
            torch.cat([restored, weight]), step, origin, under.shape[1], under.shape[2], "constant"
        )
        under.lerp_(layers[:-1], layers[-1:].clamp(0, 1))


def _warped(
    planes: Tensor, step: complex, origin: complex, height: int, width: int, border: str = "reflect"
) -> Tensor:
    """The result's point z shows `step * z + origin`, both measured from the images' corners."""
    cv2, pixels = import_opencv(), planes.permute(1, 2, 0).contiguous().numpy()
    if abs(step) > 1.2:  # Sampling this sparsely would alias.
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 * abs(step))
    centre = origin + (step - 1) * (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, centre.real], [step.imag, step.real, centre.imag]])
    flags, mode = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, getattr(cv2, f"BORDER_{border.upper()}")
    warped = cv2.warpAffine(pixels, matrix, (width, height), flags=flags, borderMode=mode)
    return torch.from_numpy(np.atleast_3d(warped)).permute(2, 0, 1)
