"""Draw docs/before_after.png from the demo portraits, which no bundled model was trained on."""

import argparse
from pathlib import Path

from PIL import Image

from srgan import Upscaler
from srgan.data.portraits import portrait_faces
from srgan.data.seeding import rng_for
from srgan.degradation.conditions import CONDITIONS
from srgan.degradation.pipeline import degrade
from srgan.media.sheets import contact_sheet
from srgan.media.tensors import to_array, to_tensor

SHOWN = (("astronaut", "soft"), ("hopper", "dim"), ("astronaut", "call"))
OURS = ("face-x2", "face-x2-gan")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real_esrgan", help="the weights of realesr-general-x4v3")
    upscalers = [Upscaler.load(model) for model in (parser.parse_args().real_esrgan, *OURS)]
    rows = []
    for name, condition in SHOWN:
        face = portrait_faces()[name]
        degraded, _ = degrade(to_tensor(face), 2, CONDITIONS[condition], rng_for(name))
        small = Image.fromarray(to_array(degraded))
        # For x2, Real-ESRGAN itself enlarges by four and reduces by Lanczos.
        results = [each(small).resize(face.size, Image.Resampling.LANCZOS) for each in upscalers]
        rows.append([small.resize(face.size), *results, face])
    sheet = contact_sheet(rows, ["damaged, bicubic", "Real-ESRGAN", *OURS, "original"], cell=192)
    sheet.save(Path(__file__).parents[1] / "docs" / "before_after.png", optimize=True)
