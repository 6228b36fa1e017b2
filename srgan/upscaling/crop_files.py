"""`--crops`: each enhanced face as a file, with its way back to the source."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from srgan.media.images import Picture, write_image
from srgan.media.tables import table_writer
from srgan.media.video import Frame
from srgan.media.video.reading import code_points
from srgan.outputs import Outputs
from srgan.upscaling.photos import EnhancedFace
from srgan.upscaling.stream import TrackedFace

CROPS_VERSION = 1
CROP_NAME = re.compile(r"(?P<photo>.+)\.face\d+\.png|\d{6,}\.png")
_TRANSFORMS = "transforms.csv"
_COLUMNS = ["file", "frame", "time_s", "track"]
_COLUMNS += ["source_px_per_crop_px", "origin_x_px", "origin_y_px"]


def is_crop_file(path: Path) -> bool:
    """Release 0.1.0 marked a folder of crops, but did not list them."""
    is_record = path.suffix == ".json" or path.name == _TRANSFORMS
    return is_record or bool(CROP_NAME.fullmatch(path.name))


class PhotoCrops:
    """`NAME.face1.png` and so on, and `NAME.json`, which is written last."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._listed: dict[Path, dict[str, list[Path]]] = {}

    def earlier_files(self, name: str) -> list[Path]:
        record = self.folder / f"{name}.json"
        if record.parent not in self._listed:
            by_photo = self._listed.setdefault(record.parent, defaultdict(list))
            for path in record.parent.glob("*.face*.png"):
                if found := CROP_NAME.fullmatch(path.name):
                    by_photo[found["photo"]].append(path)
        return [record, *self._listed[record.parent].get(record.stem, [])]

    def are_done(self, name: str, outputs: Outputs, settings: str) -> bool:
        record, *crops = self.earlier_files(name)
        if not all(outputs.is_done(path, settings) for path in (record, *crops)):
            return False
        return len(json.loads(record.read_text())["faces"]) == len(crops)

    def write(self, name: str, faces: list[EnhancedFace], outputs: Outputs, settings: str) -> None:
        record, *stale = self.earlier_files(name)
        paths = [self.folder / f"{name}.face{number}.png" for number in range(1, len(faces) + 1)]
        entries = []
        for path, found in zip(paths, faces, strict=True):
            write_image(path, found.crop, lambda path: outputs.writing(path, settings))
            entries.append(
                {
                    "file": path.name,
                    "to_source": found.to_source.tolist(),
                    "box": found.face.box.tolist(),
                    "landmarks": found.face.landmarks.tolist(),
                    "score": found.face.score,
                }
            )
        for path in set(stale) - set(paths):
            outputs.remove_stale(path)
        text = json.dumps({"format_version": CROPS_VERSION, "source": name, "faces": entries})
        outputs.write(record, text.encode(), settings)


def video_crop_files(folder: Path) -> list[Path]:
    frames = (path for path in folder.glob("track*/*.png") if CROP_NAME.fullmatch(path.name))
    return [folder / _TRANSFORMS, *frames]


@contextmanager
def video_crop_writer(
    folder: Path, outputs: Outputs
) -> Iterator[Callable[[Frame, TrackedFace], None]]:
    stale = set(video_crop_files(folder)[1:])
    with table_writer(folder / _TRANSFORMS, _COLUMNS, outputs.writing) as write_row:

        def write(frame: Frame, face: TrackedFace) -> None:
            name, colours = f"track{face.track}/{frame.number:06}.png", code_points(frame.coded)
            crop = Picture(face.pixels, code_points=colours).without_code_points()
            write_image(folder / name, crop, outputs.writing)
            stale.discard(folder / name)
            place = face.to_source[0, 0], *face.to_source[:, 2]
            cells = name, frame.number, frame.time_s, face.track, *place
            write_row(dict(zip(_COLUMNS, cells, strict=True)))

        yield write
    for path in stale:  # An earlier run's crops must not pass for this one's.
        outputs.remove_stale(path)
