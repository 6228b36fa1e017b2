"""Draw docs/before_after.png from the demo portraits, which no bundled model was trained on."""

from pathlib import Path

from PIL import Image

from srgan import Upscaler
from srgan.data.portraits import portrait_faces
from srgan.data.seeding import rng_for
from srgan.degradation.conditions import CONDITIONS
from srgan.degradation.pipeline import degrade
from srgan.media.sheets import contact_sheet
from srgan.media.tensors import to_array, to_tensor

SHOWN = {"astronaut": ("soft", "dim"), "hopper": ("call", "noisy")}

if __name__ == "__main__":
    rows = []
    for name, face in portrait_faces().items():
        rows.append([face])
        for condition in SHOWN[name]:
            degraded, _ = degrade(to_tensor(face), 2, CONDITIONS[condition], rng_for(name))
            small = Image.fromarray(to_array(degraded))
            rows[-1] += [small.resize(face.size), Upscaler.load("face-x2")(small)]
    sheet = contact_sheet(rows, ["original", *["damaged, bicubic", "face-x2"] * 2], cell=192)
    sheet.save(Path(__file__).parents[1] / "docs" / "before_after.png", optimize=True)
