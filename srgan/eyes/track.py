"""`srgan eyes track`: a table with a row for every frame and face, and what follows from it."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from srgan.errors import SrganError
from srgan.eyes.calibration import Calibration, with_viewer
from srgan.eyes.dots import Dots
from srgan.eyes.events import EVENT_COLUMNS, events_of, import_pymovements
from srgan.eyes.recordings import Recordings
from srgan.eyes.rows import COLUMNS, SCREEN, EyeRows
from srgan.eyes.stream import EyeStream
from srgan.eyes.summary import calibration_line, recording_line, summary_report
from srgan.media.tables import Row, table_writer
from srgan.studies.report import ReportFiles
from srgan.upscaling.footage import Footage


def track(
    eyes: EyeStream,
    footage: Footage,
    output: Path,
    calibration: Path | None = None,
    events: Path | None = None,
    report: Path | None = None,
) -> list[str]:
    """Write the files that are named, and give lines that sum them up."""
    outputs, dots = footage.outputs, Dots(calibration, footage.inputs) if calibration else None
    if (events or report) and not footage.has_video:
        raise SrganError("Events and reports are of video or a camera. Leave those options out.")
    footage.claim_tables(output, events, report and report / "summary.csv")
    files = ReportFiles(report, outputs, "summary.csv") if report else None
    if events:
        import_pymovements()  # Before the work, not after it.
    recordings, screen = Recordings(), list(SCREEN) if dots else []
    with footage.until_stopped(output):
        with table_writer(output, COLUMNS + screen, outputs.writing) as write_row:

            def write(row: Row) -> None:
                recordings.add(row)
                write_row(row)

            fit = _write_rows(footage.rows(EyeRows(eyes)), dots, write)
        if isinstance(fit, SrganError):
            raise SrganError(f"{fit} {output} is written without screen points.")
        if events:
            with table_writer(events, EVENT_COLUMNS + screen, outputs.writing) as write_event:
                for event in _events(recordings):
                    write_event(event)
        summaries = [{"file": name} | each.summary() for name, each in recordings.items()]
        if files:
            files.write(summaries, summary_report(recordings, fit))
    lines = [f"{each['file']}: {recording_line(each)}" for each in summaries]
    return lines + ([calibration_line(fit)] if fit else [])


def _write_rows(
    rows: Iterable[Row], dots: Dots | None, write: Callable[[Row], None]
) -> Calibration | SrganError | None:
    """A calibration that fails is given back, so that the rows are kept."""
    if dots is None:
        for row in rows:
            write(row)
        return None
    with _replayable(rows) as replay:
        fit: Calibration | SrganError
        try:
            fit = Calibration(dots, replay())
        except SrganError as error:
            fit = error
        for row, is_viewer in with_viewer(replay()):
            if isinstance(fit, Calibration) and is_viewer and row["status"] == "ok":
                row |= dict(zip(SCREEN, fit.point(row), strict=True))
            write(row)
    return fit


@contextmanager
def _replayable(rows: Iterable[Row]) -> Iterator[Callable[[], Iterator[Row]]]:
    """The last dot may come at the end. Until then the rows wait in a file that has no name."""
    with tempfile.TemporaryFile() as file:
        for row in rows:
            pickle.dump(row, file)

        def replay() -> Iterator[Row]:
            file.seek(0)
            with suppress(EOFError):
                while True:
                    yield pickle.load(file)

        yield replay


def _events(recordings: Recordings) -> Iterator[Row]:
    for name, recording in recordings.items():
        for number, series in recording.tracks.items():
            yield from ({"file": name, "track": number} | event for event in events_of(series))
