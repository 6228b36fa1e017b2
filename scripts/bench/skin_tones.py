"""Group faces by the tone of their cheeks, as a table for `srgan evaluate --groups`.

The measure is the individual typology angle (Chardon and others 1991), from the pixels. So it
mixes skin with light: a light face in shade counts as darker.
"""

import argparse
from pathlib import Path

import numpy as np
from skimage.color import rgb2lab

from srgan.faces.crops import Region
from srgan.faces.detection import FaceDetector
from srgan.media.images import read_rgb
from srgan.media.inputs import find_inputs
from srgan.media.tables import write_table
from srgan.outputs import Outputs

LEAST_ANGLES = {"light": 41, "medium": 10, "dark": -90}


def typology_angle(pixels: np.ndarray, landmarks: np.ndarray, side: float) -> float:
    """Of the better lit cheek, halfway between an eye and its corner of the mouth."""
    cheeks = (landmarks[:2] + landmarks[3:]) / 2
    patches = (Region.square(each, round(side / 10), *pixels.shape[1::-1]) for each in cheeks)
    colours = (np.median(rgb2lab(patch.of(pixels)), (0, 1)) for patch in patches)
    lightness, _, yellowness = max(colours, key=lambda lab: lab[0])
    return float(np.degrees(np.arctan2(lightness - 50, max(yellowness, 1))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faces", type=Path)
    parser.add_argument("table", type=Path)
    arguments, detector, rows = parser.parse_args(), FaceDetector(), []
    for source in find_inputs([arguments.faces], ["image"]):
        if faces := detector(image := read_rgb(source.path)):
            angle = typology_angle(np.asarray(image), faces[0].landmarks, faces[0].side)
            group = next(name for name, least in LEAST_ANGLES.items() if angle >= least)
            rows.append({"file": source.name, "group": group, "angle": angle})
    write_table(arguments.table, rows, Outputs("skin tones", [arguments.faces]).writing)


if __name__ == "__main__":
    main()
