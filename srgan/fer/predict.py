"""`srgan fer predict`: a table with a row for every face."""

import itertools
import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from srgan.errors import SrganError
from srgan.fer import fer2013
from srgan.fer.bridge import Bridge
from srgan.fer.crops import FaceCropper
from srgan.fer.sets import is_table
from srgan.media.batching import each_of
from srgan.media.images import read_rgb
from srgan.media.inputs import Input, find_inputs
from srgan.media.tables import Row, check_table_name, table_writer
from srgan.outputs import Outputs
from srgan.process.interrupts import deferred_signals
from srgan.process.progress import progress_bar

_PLACE = ("face", "left_px", "top_px", "right_px", "bottom_px")

log = logging.getLogger(__name__)


def predict(
    bridge: Bridge, sources: Sequence[Path], output: Path, outputs: Outputs, faces: bool = False
) -> Counter[object]:
    """Classify images, folders and FER2013 CSV files, and count the statuses.

    Each image is taken as one face, unless `faces` asks for them to be found. Ctrl-C keeps the rows
    so far.
    """
    check_table_name(output)
    outputs.claim(output)
    tables = [each for each in sources if is_table(each)]
    if tables and faces:
        raise SrganError(f"{tables[0]}: its rows are crops already. Leave out --faces.")
    others = [each for each in sources if each not in tables]
    images = find_inputs(others, ["image"], skip=lambda path: path == output) if others else []
    columns = ["file", "label", *bridge.labels, "status", *(_PLACE if faces else ())]
    if len(set(columns)) < len(columns):
        raise SrganError("A class has the name of a column, such as file or status. Rename it.")
    counts: Counter[object] = Counter()
    waiting: deque[Row] = deque()  # Rows wait here, in order, while their faces fill a batch.

    def crops() -> Iterator[np.ndarray]:
        found = _in_images(images, FaceCropper() if faces else None)
        for row, crop in itertools.chain(_in_tables(tables, len(sources) > 1), found):
            if signals:
                return
            counts[row["status"]] += 1
            waiting.append(row)
            if crop is not None:
                yield crop

    with deferred_signals() as signals, table_writer(output, columns, outputs.writing) as write:
        for probabilities in each_of(bridge.probabilities, crops()):
            while (row := waiting.popleft())["status"] != "ok":
                write(row)
            by_label = dict(zip(bridge.labels, probabilities.tolist(), strict=True))
            write(row | by_label | {"label": bridge.labels[int(probabilities.argmax())]})
        for row in waiting:
            write(row)
    if signals:
        log.warning("Stopped. %s holds the %d rows so far.", output, counts.total())
        raise KeyboardInterrupt
    return counts


def _in_tables(tables: list[Path], with_names: bool) -> Iterator[tuple[Row, np.ndarray | None]]:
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
                    place = dict(zip(_PLACE, (number, *crop.region), strict=True))
                    yield {"file": name, "status": "ok", **place}, crop.pixels
