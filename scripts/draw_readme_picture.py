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

MODELS = ("face-x2", "face-x2-gan")

if __name__ == "__main__":
    rows = []
    for name, face in portrait_faces().items():
        degraded, _ = degrade(to_tensor(face), 2, CONDITIONS["noisy"], rng_for(name))
        small = Image.fromarray(to_array(degraded))
        results = [Upscaler.load(model)(small) for model in MODELS]
        rows.append([small, small.resize(face.size), *results, face])
    sheet = contact_sheet(rows, ["input, 96 px", "bicubic", *MODELS, "original"], cell=192)
    sheet.save(Path(__file__).parents[1] / "docs" / "before_after.png", optimize=True)
