"""`srgan fer predict`: a table with a row for every face."""

import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from srgan.errors import SrganError
from srgan.fer import fer2013
from srgan.fer.bridge import Bridge
from srgan.fer.crops import FaceCropper
from srgan.fer.stream import PLACE, ExpressionRows, ExpressionStream
from srgan.fer.timelines import Timelines
from srgan.media.batching import each_of
from srgan.media.images import read_rgb
from srgan.media.inputs import Input
from srgan.media.tables import Row, table_writer
from srgan.process.progress import progress_bar
from srgan.studies.report import ReportFiles
from srgan.upscaling.footage import Footage
from srgan.upscaling.stream import FaceStream

_OF_VIDEO = ("frame", "time_s", "track", "enhanced")
_BLANK = 8  # A crop whose levels span less than this shows nothing.

log = logging.getLogger(__name__)


def predict(
    bridge: Bridge,
    stream: Callable[[], FaceStream],
    footage: Footage,
    tables: Sequence[Path],
    output: Path,
    faces: bool = False,
    report: Path | None = None,
) -> None:
    """Classify FER2013 CSV files and images, and then video, whose faces come from `stream`.

    Each image is taken as one face, unless `faces` asks for them to be found.
    """
    if tables and faces:
        raise SrganError(f"{tables[0]}: its rows are crops already. Leave out --faces.")
    if report and not footage.has_video:
        raise SrganError("A report is of video or a camera. Leave out --report.")
    footage.claim_tables(output, report and report / "summary.csv")
    files = ReportFiles(report, footage.outputs, "summary.csv") if report else None
    columns = ["file", "label", *bridge.labels, "status", *(["face"] if faces else [])]
    columns += [
        *(PLACE if faces or footage.has_video else ()),
        *(_OF_VIDEO if footage.has_video else ()),
    ]
    if len(set(columns)) < len(columns):
        raise SrganError("A class has the name of a column, such as file or status. Rename it.")
    images = footage.of_kind("image")
    stills = itertools.chain(
        _in_tables(tables, len(tables) + len(footage.inputs) > 1),
        _in_images(images, FaceCropper() if faces and images else None),
    )
    timelines = Timelines(bridge.labels)
    with footage.until_stopped(output):
        with table_writer(output, columns, footage.outputs.writing) as write:
            for row in _classified(
                bridge, itertools.takewhile(lambda _: not footage.is_stopped, stills)
            ):
                footage.counts[row["status"]] += 1
                write(row)
            if footage.has_video:
                observer = ExpressionRows(ExpressionStream(stream(), bridge.classifier))
                for row in footage.rows(observer, with_images=False):
                    write(row)
                    if files:
                        timelines.add(row)
        if files:
            files.write(timelines.summary(), timelines.report())


def _classified(bridge: Bridge, stills: Iterable[tuple[Row, np.ndarray | None]]) -> Iterator[Row]:
    waiting: deque[Row] = deque()  # Rows wait here, in order, while their faces fill a batch.

    def crops() -> Iterator[np.ndarray]:
        for row, crop in stills:
            waiting.append(row)
            if crop is not None and np.ptp(crop, (0, 1)).max() < _BLANK:
                row["status"] = "no_face"
            elif crop is not None:
                yield crop

    for probabilities in each_of(bridge.probabilities, crops()):
        while (row := waiting.popleft())["status"] != "ok":
            yield row
        by_label = dict(zip(bridge.labels, probabilities.tolist(), strict=True))
        yield row | by_label | {"label": bridge.labels[int(probabilities.argmax())]}
    yield from waiting


def _in_tables(tables: Sequence[Path], with_names: bool) -> Iterator[tuple[Row, np.ndarray | None]]:
    for table in tables:
        for example in fer2013.read_csv(table):
            name = f"{table.name} {example.name}" if with_names else example.name
            yield {"file": name, "status": "ok"}, example.load()


def _in_images(
    images: list[Input], cropper: FaceCropper | None
) -> Iterator[tuple[Row, np.ndarray | None]]:
    with progress_bar("Classifying", len(images)) as show:
        for name, path in ((each.name, each.path) for each in images):
            show(advance=1)
            try:
                pixels = np.asarray(read_rgb(path))
            except SrganError as error:
                log.error("%s", error)
                yield {"file": name, "status": "unreadable"}, None
                continue
            if cropper is None:
                yield {"file": name, "status": "ok"}, pixels
            elif not (crops := cropper(pixels)):
                yield {"file": name, "status": "no_face"}, None
            else:
                for number, crop in enumerate(crops, 1):
                    place = dict(zip(("face", *PLACE), (number, *crop.region), strict=True))
                    yield {"file": name, "status": "ok", **place}, crop.pixels
