"""Changes to a sharp patch that make up for what sets of faces lack."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_LETTERS = list(string.ascii_letters + string.digits + ".,;: ")


def recolour(patch: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Face sets are evenly lit and narrow in colour, and users' photos are neither."""
    if rng.random() < 0.08:
        # A grey scene, which a camera's noise will colour.
        return patch.convert("L").convert("RGB")
    saturation = rng.uniform(0.5, 1.8)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    if rng.random() < 0.2:
        mix = rng.permutation(mix)  # Hues that no face has, for backgrounds and clothes.
    is_dark = rng.random() < 0.15
    exposure = rng.uniform(0.25, 0.6) if is_dark else rng.uniform(0.6, 1.4)
    mix *= exposure * np.exp(rng.normal(0, 0.1, (3, 1)))
    matrix = np.column_stack([mix, np.full(3, exposure * rng.uniform(-25, 20))])
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.5))
    curved = curve.round().astype(np.uint8).take(np.asarray(patch))  # Quicker than `point`.
    return Image.fromarray(curved).convert("RGB", tuple(matrix.flat))


def with_strokes(patch: Image.Image, scale: int, rng: np.random.Generator) -> Image.Image:
    """Lines and letters one input pixel wide, as in captions and drawings."""
    side = patch.width // scale
    ink = Image.new("L", (side, side))
    pen = ImageDraw.Draw(ink)
    pen.fontmode = "1" if rng.random() < 0.5 else "L"
    for _ in range(rng.integers(1, 5)):
        shape, corners = rng.integers(3), rng.uniform(-0.2, 1.2, (2, 2)) * side
        if shape == 0:
            pen.line(corners.ravel().tolist(), fill=255)
        elif shape == 1:
            pen.ellipse(np.sort(corners, axis=0).ravel().tolist(), outline=255)
        else:
            font = ImageFont.load_default(int(rng.integers(8, 14)))
            pen.text(tuple(corners[0] * 0.6), "".join(rng.choice(_LETTERS, 8)), 255, font)
    level = 0 if rng.random() < 0.65 else 255
    if rng.random() < 0.4:  # A drawing, on plain paper.
        patch = Image.new("RGB", patch.size, (255 - level,) * 3)
    mask = ink.resize(patch.size, Image.Resampling.NEAREST)
    return Image.composite(Image.new("RGB", patch.size, (level,) * 3), patch, mask)
