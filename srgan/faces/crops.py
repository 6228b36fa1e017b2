"""Face crops on the source's own pixel grid, and blending them back.

A crop is never turned or resampled. The model then sees the camera's noise as it is, and the way
back to the source is exact.
"""

from typing import NamedTuple

import numpy as np

MARGIN = 0.35  # Of the face's longer side, added all round: hair, ears, and room for the blend.
# From a crop's centre to its edge: the face lies within this, in the tighter crops of a video too.
_SOLID = 0.74


class Region(NamedTuple):
    """Whole source pixels; `right` and `bottom` are just outside."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, box: np.ndarray, width: int, height: int) -> "Region":
        centre, reach = (box[:2] + box[2:]) / 2, (0.5 + MARGIN) * (box[2:] - box[:2]).max()
        left, top = np.floor(centre - reach).clip(0, (width - 1, height - 1)).astype(int).tolist()
        right, bottom = np.ceil(centre + reach + 1).clip(1, (width, height)).astype(int).tolist()
        return cls(left, top, right, bottom)

    @classmethod
    def square(cls, centre: np.ndarray, side: int, width: int, height: int) -> "Region":
        """Slid inside the picture, and cut only where it is larger."""
        size = np.minimum(side, (width, height))
        corner = (centre + 0.5 - size / 2).round().clip(0, (width, height) - size)
        return cls(*np.concatenate([corner, corner + size]).astype(int).tolist())

    def of(self, pixels: np.ndarray, scale: int = 1) -> np.ndarray:
        return pixels[
            self.top * scale : self.bottom * scale, self.left * scale : self.right * scale
        ]

    def to_source(self, scale: int) -> np.ndarray:
        """The 2 x 3 matrix from (x, y, 1) in the enlarged crop to (x, y) in the source."""
        offset = (1 / scale - 1) / 2
        return np.array([[1 / scale, 0, self.left + offset], [0, 1 / scale, self.top + offset]])


def oval(
    height: int, width: int, rows: slice, open_sides: tuple[bool, ...] = (False,) * 4
) -> np.ndarray:
    """Some rows of a weight that is 1 about the centre, and fades to 0 with no straight edge.

    It does not fade towards `open_sides`: left, top, right and bottom.
    """

    def reach(length: int, is_open_before: bool, is_open_after: bool) -> np.ndarray:
        place = (2 * np.arange(length, dtype=np.float32) + 1) / length - 1
        return abs(place.clip(0 if is_open_before else -1, 0 if is_open_after else 1))

    across, down = reach(width, *open_sides[::2]), reach(height, *open_sides[1::2])[rows, None]
    rise = ((1 - np.cbrt(across**3 + down**3)) / (1 - _SOLID)).clip(0, 1)
    return rise * rise * (3 - 2 * rise)


def blend(canvas: np.ndarray, crop: np.ndarray, region: Region, scale: int) -> None:
    """Fade the enlarged crop into the enlarged photo in place, except at the photo's own edges."""
    at_edges = (
        *(region.left == 0, region.top == 0),
        *(region.right * scale == canvas.shape[1], region.bottom * scale == canvas.shape[0]),
    )
    under = region.of(canvas, scale)
    for top in range(0, len(crop), 128):  # In bands, since a face can fill a large photo.
        band = slice(top, top + 128)
        weight = oval(crop.shape[0], crop.shape[1], band, at_edges)[..., None]
        under[band] = (under[band] + weight * (crop[band].astype(np.float32) - under[band])).round()
