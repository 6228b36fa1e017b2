"""Finds faces and their five landmarks with facexlib's RetinaFace.

Coordinates are (x, y), with whole numbers at pixel centres, here and everywhere in the project.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from srgan.engines.engine import Engine
from srgan.errors import SrganError, first_line
from srgan.nets.retinaface import RetinaFace, points_of
from srgan.process.devices import pick_device
from srgan.weights.checkpoints import read_checkpoint, unwrap
from srgan.weights.downloads import RETINAFACE, fetch

MIN_SCORE = 0.9
# The network knows faces from about 18 px to 400. So a picture is searched whole at one size, and
# then in tiles at each finer zoom, for faces up to a size that the tiles' overlap can hold.
_SMALLEST_SIDE, _USUAL_SIDE = 160, 640
_FINEST_ZOOM, _ZOOM_STEP = 1, 4
_TILE, _OVERLAP, _LARGEST_IN_TILES = 768, 64, 112
# A small face scores low for want of pixels, so a doubtful one gets a second look, up close.
_DOUBTFUL_SCORE, _SMALL, _CLOSE_UP, _MOST_CLOSE_UPS = 0.05, 40, 64, 30
_MANY_PIXELS = 1_200_000  # More than one photo of a usual size: a faster engine will pay.
_FLAT = 12  # Levels of 255. Where nothing nearby differs by more, there is no face.


class Face(NamedTuple):
    box: np.ndarray  # left, top, right, bottom
    landmarks: np.ndarray  # (5, 2): eyes, nose tip, mouth corners; pairs from the image's left
    score: float

    @property
    def centre(self) -> np.ndarray:
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def side(self) -> float:
        """The longer side of its box."""
        return float((self.box[2:] - self.box[:2]).max())

    @property
    def roll(self) -> float:
        """How far it is turned from upright, in degrees, clockwise in the picture."""
        eyes, mouth = self.landmarks[:2].mean(0), self.landmarks[3:].mean(0)
        return float(np.degrees(np.arctan2(eyes[0] - mouth[0], mouth[1] - eyes[1])))

    def transformed(self, zoom: float, shift: np.ndarray) -> "Face":
        return Face(self.box * zoom + np.tile(shift, 2), self.landmarks * zoom + shift, self.score)


def import_opencv() -> Any:
    """It comes with facexlib, and only the work on faces needs it."""
    try:
        import cv2
    except ImportError as error:
        raise SrganError(
            f"Finding faces needs OpenCV, which cannot be loaded ({first_line(error)})."
            " On Debian or Ubuntu: apt-get install libgl1 libglib2.0-0."
        ) from error
    return cv2


class FaceDetector:
    def __init__(self, device: str = "auto") -> None:
        import_opencv()
        self.device = pick_device(device)
        net = RetinaFace(unwrap(read_checkpoint(fetch(RETINAFACE)))).to(self.device)
        self.engine = Engine(net, self.device, precision="fp32", cold_start_pixels=_MANY_PIXELS)

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> list[Face]:
        """The faces in an RGB image, largest first."""
        longest = max(image.size)
        whole = max(_SMALLEST_SIDE, min(longest, _USUAL_SIDE)) / longest
        points, scores = self._search(image, whole)
        zooms = (_FINEST_ZOOM / _ZOOM_STEP**level for level in range(4))
        for zoom in sorted(each for each in zooms if each > 1.1 * whole):
            more, more_scores = self._search_tiles(image, zoom)
            # Up close, the network takes parts of a large face for faces of their own.
            centres = more[:, :2].mean(1, keepdim=True)
            is_within = ((centres > points[:, 0]) & (centres < points[:, 1])).all(2)
            is_part = (is_within & (_sides(points) > 2 * _sides(more)[:, None])).any(1)
            points = torch.cat([points, more[~is_part]])
            scores = torch.cat([scores, more_scores[~is_part]])
        faces = [
            Face(
                points[index, :2].flatten().numpy(), points[index, 2:].numpy(), scores[index].item()
            )
            for index in _distinct(points, scores)
        ]
        return sorted(faces, key=lambda face: -np.prod(face.box[2:] - face.box[:2]))

    def _search_tiles(self, image: Image.Image, zoom: float) -> tuple[Tensor, Tensor]:
        share, overlap = round(_TILE / zoom), round(_OVERLAP / zoom)
        found = [(torch.empty(0, 7, 2), torch.empty(0))]
        for top, left in itertools.product(
            range(0, image.height, share), range(0, image.width, share)
        ):
            start = max(0, left - overlap), max(0, top - overlap)
            end = min(image.width, left + share + overlap), min(image.height, top + share + overlap)
            if _is_flat(tile := image.crop((*start, *end)), zoom):
                continue
            points, scores = self._search(tile, zoom)
            points += torch.tensor(start)
            # A face in the overlap may be cut off, and the next tile has it whole.
            place = (points[:, :2].mean(1) - torch.tensor([left, top])) / share
            is_own = ((place > -0.01) & (place < 1.01)).all(1)
            kept = is_own & (_sides(points) * zoom <= _LARGEST_IN_TILES)
            found.append((points[kept], scores[kept]))
        return torch.cat([each for each, _ in found]), torch.cat([each for _, each in found])

    def _search(self, image: Image.Image, zoom: float) -> tuple[Tensor, Tensor]:
        """Seven points for each face, its box's corners first, and its score."""
        points, scores = self._candidates(image, zoom)
        is_doubtful = (
            (scores < MIN_SCORE) & (_sides(points) * zoom < _SMALL) & (_sides(points) > 12)
        )
        for index in is_doubtful.nonzero()[:_MOST_CLOSE_UPS, 0]:
            side, centre = _sides(points)[index].item(), points[index, :2].mean(0)
            corner = (centre - 1.2 * side).round()
            box = torch.cat([corner, corner + round(2.4 * side)]).int().tolist()
            near, near_scores = self._candidates(image.crop(tuple(box)), _CLOSE_UP / side)
            if len(near) and (near[0, :2].mean(0) + corner - centre).norm() < side / 2:
                points[index], scores[index] = near[0] + corner, near_scores[0]
        return points[scores >= MIN_SCORE], scores[scores >= MIN_SCORE]

    def _candidates(self, image: Image.Image, zoom: float) -> tuple[Tensor, Tensor]:
        """The likeliest first."""
        width, height = (max(1, round(side * zoom)) for side in image.size)
        resized = image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)
        # By NumPy, which leaves the other cores to the engine.
        planes = np.asarray(resized).transpose(2, 0, 1).astype(np.float32, order="C") / 255
        rows = self.engine(torch.from_numpy(planes[None]).to(self.device))[0].cpu()
        likely = (rows[:, 0] >= _DOUBTFUL_SCORE).nonzero()[:, 0]
        stretch = torch.tensor([image.width / width, image.height / height])
        points, scores = points_of(rows, likely, width, height) * stretch - 0.5, rows[likely, 0]
        distinct = _distinct(points, scores)
        return points[distinct], scores[distinct]


def _distinct(points: Tensor, scores: Tensor) -> list[int]:
    """The likeliest of each group of overlapping boxes, from the likeliest down."""
    boxes = torch.cat([points[:, 0], points[:, 1] - points[:, 0]], 1)
    return list(map(int, import_opencv().dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0, 0.3)))


def _sides(points: Tensor) -> Tensor:
    return (points[:, 1] - points[:, 0]).amax(1)


def _is_flat(tile: Image.Image, zoom: float) -> bool:
    """Sky, wall and blurred backdrop, which are most of many large photos."""
    levels = np.asarray(tile.convert("L").reduce(max(1, round(3 / zoom))), np.int16)
    return all(abs(np.diff(levels, axis=axis)).max(initial=0) < _FLAT for axis in (0, 1))
