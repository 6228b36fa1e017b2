"""From a clip's frames to one face that holds still: one crop, a treatment, and no head motion."""

import contextlib
import itertools
from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image
from torch import Tensor

from srgan.errors import SrganError
from srgan.faces.crops import Region
from srgan.faces.detection import Face, FaceDetector, import_opencv
from srgan.media.tensors import to_array, to_tensor
from srgan.studies import methods
from srgan.upscaling.upscaler import Upscaler

# The steadied face is upright, with its eyes this far apart and centred at MID_EYES.
EYE_DISTANCE, SIZE, MID_EYES = 52, (112, 136), (55.5, 43.5)
_AVERAGED_FOR_DETECTION = 5

Treatment = Callable[[Tensor], Tensor]


def treatments(upscaler: Upscaler | None) -> list[methods.Method]:
    """The last is the one that the user asked for."""
    if upscaler is None:
        return [methods.RAW]
    return [methods.RAW, methods.bicubic(upscaler.scale), methods.enhanced(upscaler.for_video())]


class FaceClip:
    """A clip's largest face, cut from every frame at the same place."""

    def __init__(self, name: str, frames: Iterable[np.ndarray], detector: FaceDetector) -> None:
        frames = iter(frames)
        first = [next(frames)]
        alike = (_of_shape(name, frame, first[0].shape) for frame in frames)
        first += itertools.islice(alike, _AVERAGED_FOR_DETECTION - 1)
        # Noise can hide a face from the detector, and the mean of a few frames has less of it.
        if not (faces := detector(Image.fromarray(np.mean(first, 0).astype(np.uint8)))):
            raise SrganError(f"{name}: no face is found in its first frames. Start it on one.")
        region = Region.around(faces[0].box, first[0].shape[1], first[0].shape[0])
        self.face: Face = faces[0].transformed(1, -np.array(region[:2]))
        self.crops = [region.of(frame).copy() for frame in itertools.chain(first, alike)]

    def steadied(self, treat: Treatment, crops: list[np.ndarray] | None = None) -> np.ndarray:
        """Grey (frames, height, width), each frame registered to the first.

        `crops` stand in for the clip's own, and may be at another resolution.
        """
        cv2, (height, width) = import_opencv(), self.crops[0].shape[:2]
        eyes = self.face.landmarks[:2] @ np.array([1, 1j])
        zoom = EYE_DISTANCE / max(abs(eyes[1] - eyes[0]), self.face.side / 4)
        turn = np.exp(1j * np.angle(eyes[1] - eyes[0]))
        shift = (eyes.mean() + 0.5 + 0.5j) * zoom - 0.5 - 0.5j - turn * complex(*MID_EYES)
        warp = np.array(
            [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]], "f"
        )
        flags, until = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, (3, 20, 1e-5)
        frames: list[np.ndarray] = []
        for crop in crops or self.crops:
            treated = Image.fromarray(to_array(treat(to_tensor(crop)))).convert("F")
            size = round(width * zoom), round(height * zoom)
            grey = np.asarray(treated.resize(size, Image.Resampling.BICUBIC))
            if frames:
                with contextlib.suppress(cv2.error):  # Where it fails, the head stays as it was.
                    warp = cv2.findTransformECC(
                        frames[0], grey, warp.copy(), cv2.MOTION_AFFINE, until
                    )[1]
            frames.append(cv2.warpAffine(grey, warp, SIZE, None, flags, cv2.BORDER_REPLICATE))
        return np.stack(frames)


def _of_shape(name: str, frame: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Sets of cropped faces vary by a pixel or two from frame to frame."""
    if frame.shape == shape:
        return frame
    if not np.allclose(frame.shape, shape, rtol=0.1):
        raise SrganError(f"{name}: its frames differ in size. Keep one clip to a folder.")
    return np.asarray(Image.fromarray(frame).resize((shape[1], shape[0])))
