"""Cut the faces that the manual's figures are measured on from a clone of cjdowner/interfaces."""

import argparse
from pathlib import Path

from PIL import Image

from srgan.faces.crops import Region
from srgan.faces.detection import FaceDetector
from srgan.media.images import read_rgb

SIDE, BOXES_ACROSS = 256, 1.55
# The photos on which settings are chosen. No figure is measured on them.
FOR_CHOOSING = {4, 7, 10, 13, 17, 21, *range(25, 101, 3)}


def main(clone: Path, output: Path) -> None:
    detector = FaceDetector()
    for path in sorted((clone / "1000 x 1000").glob("*.jpg")):
        photo = read_rgb(path)
        for face in detector(photo)[:1]:
            side = min(round(BOXES_ACROSS * face.side), *photo.size)
            if side >= SIDE:
                folder = output / ("val" if int(path.stem) in FOR_CHOOSING else "test")
                folder.mkdir(parents=True, exist_ok=True)
                crop = photo.crop(Region.square(face.centre, side, *photo.size))
                crop.resize((SIDE, SIDE), Image.Resampling.LANCZOS).save(
                    folder / f"{path.stem}.png"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("datasets/stock"))
    main(**vars(parser.parse_args()))
