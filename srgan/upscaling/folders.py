"""Upscales files and trees of files. Reading and writing overlap with the model."""

import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from srgan.errors import SrganError, first_line, some_of
from srgan.media.images import Picture, encode_image, read_image, read_size, writable_format
from srgan.media.inputs import Input, find_inputs
from srgan.outputs import Outputs
from srgan.process.ledger import LEDGER_NAME
from srgan.process.progress import progress_bar
from srgan.upscaling.crop_files import is_crop_file
from srgan.upscaling.naming import output_names
from srgan.upscaling.released import version_1_settings
from srgan.upscaling.treatments import Faces, Treatment
from srgan.weights.generators import fingerprint

_SORTED_AT_ONCE = 1024  # Files whose headers are read ahead, to find those of one size.
_JOB_PIXELS = 2**17  # Small images are handed between threads in jobs of about this size.

log = logging.getLogger(__name__)
Result = TypeVar("Result")


@dataclass
class Outcome:
    written: int = 0
    already_done: int = 0
    failures: list[str] = field(default_factory=list)


class _File(NamedTuple):
    source: Input
    target: Path
    outputs: Outputs


def upscale_paths(
    treatment: Treatment,
    sources: Sequence[Path],
    output: Path,
    outputs: Outputs,
    suffix: str | None = None,
    share: tuple[int, int] = (0, 1),
) -> Outcome:
    """Upscale images, videos and folders. `suffix` sets the format of outputs that are not named.

    `share` is this process's rank, and the number of processes that split the work.
    """
    is_single = len(sources) == 1 and not sources[0].is_dir()
    folders = [each for each in (output, treatment.crops) if each]
    for folder in () if is_single else folders:
        if any(folder.resolve() == source.resolve() for source in sources):
            raise SrganError(
                f"{folder}: is the input folder, whose images would be lost. Choose another."
            )
        if folder.is_file():
            raise SrganError(f"{folder}: is a file, but the input is a folder. Name a folder.")
        outputs.keep_ledger_in(folder)
    inputs = _inputs(sources, folders, outputs)
    outputs.protect(each.path for each in inputs)
    outputs.earlier_settings = version_1_settings(
        fingerprint(treatment.upscaler.net), treatment.crops
    )
    targets: Iterator[Path] = (output / name for name in output_names(inputs, suffix))
    if is_single and output.suffix and not output.is_dir():
        targets = iter([output])
    files = (
        _File(each, target, outputs.of(each.path))
        for each, target in zip(inputs, targets, strict=True)
    )
    run, (rank, ranks) = _Run(treatment, is_single), share
    run.run(itertools.islice(files, rank, None, ranks), len(range(rank, len(inputs), ranks)))
    return run.outcome


def _inputs(sources: Sequence[Path], folders: list[Path], outputs: Outputs) -> list[Input]:
    """Less this run's output folders, and the outputs of earlier runs in folders further down."""
    own = {folder.resolve() for folder in folders}
    tops = [source for source in sources if source.is_dir()]
    marked: dict[Path, bool] = dict.fromkeys(tops, False)
    earlier = []

    def is_ours(path: Path) -> bool:
        return outputs.knows(path) or is_crop_file(path)

    def skip(path: Path) -> bool:
        if path.is_dir():
            marked[path] = marked[path.parent] or (path / LEDGER_NAME).exists()
            return path.resolve() in own
        if is_output := marked[path.parent] and is_ours(path):
            earlier.append(path)
        return is_output

    inputs = find_inputs(sources, skip=skip)
    if earlier:
        log.info("%d left out, as an earlier run's output: %s.", len(earlier), some_of(earlier, 3))
    # What lies in an output folder within the input may be the user's own, and is an input too.
    for folder in own:
        if any(folder.is_relative_to(top.resolve()) for top in tops) and folder.is_dir():
            theirs = [each for each in folder.rglob("[!.]*") if each.is_file()]
            if theirs := [each for each in theirs if not is_ours(each)]:
                log.warning(
                    "%d left out, in the output folder: %s.", len(theirs), some_of(theirs, 3)
                )
                outputs.protect(theirs)
    return inputs


class _Run:
    def __init__(self, treatment: Treatment, is_single: bool) -> None:
        self.treatment, self.upscaler, self.is_single = treatment, treatment.upscaler, is_single
        self.outcome = Outcome()
        self.advance: Callable[..., None] = lambda **_: None
        self._videos: list[_File] = []

    def run(self, files: Iterator[_File], count: int) -> None:
        # Beside a model on the CPU, more threads would only take cores from it.
        threads = max(2, (os.cpu_count() or 1) // (4 if self.upscaler.device.type == "cpu" else 1))
        with ThreadPoolExecutor(threads) as pool, progress_bar("Upscaling", count) as self.advance:
            jobs = (
                [(file, pool.submit(read_image, file.source.path)) for file in job]
                for job in self._jobs(files)
            )
            writing: list[tuple[_File, Future[None]]] = []
            # Taking jobs in pairs starts reading the next while the model has this one.
            for job, _ in itertools.pairwise(itertools.chain(jobs, [[]])):
                read = list(self._successes(job))
                job.clear()
                results = self.treatment.pictures([picture for _, picture in read])
                self._finish(writing)
                writing = [
                    (file, pool.submit(self._write, file, *result))
                    for (file, _), result in zip(read, results, strict=True)
                ]
                del read, results
            self._finish(writing)
        for file in self._videos:
            try:
                self.treatment.video(*file)
                self.outcome.written += 1
            except (SrganError, OSError) as error:
                self._fail(file, error)

    def _jobs(self, files: Iterator[_File]) -> Iterator[list[_File]]:
        while chunk := list(itertools.islice(files, _SORTED_AT_ONCE)):
            by_size = defaultdict(list)
            for file in chunk:
                try:
                    if not self._is_to_do(file):
                        self.outcome.already_done += 1
                        self.advance(advance=1)
                    elif file.source.kind == "video":
                        self._videos.append(file)
                    else:
                        size = read_size(file.source.path)
                        self.upscaler.check_size(*size, file.source.path)
                        by_size[size].append(file)
                except (SrganError, OSError) as error:
                    self._fail(file, error)
            if not self.treatment.faces:
                pixels = sum(width * height * len(own) for (width, height), own in by_size.items())
                self.upscaler.engine.expect(pixels)
            for (width, height), alike in by_size.items():
                together = max(1, max(_JOB_PIXELS, self.upscaler.batch_pixels) // (width * height))
                for first in range(0, len(alike), together):
                    yield alike[first : first + together]

    def _is_to_do(self, file: _File) -> bool:
        if file.source.kind == "image":
            writable_format(file.target)
        if not self.is_single and self.treatment.is_done(*file):
            return False
        self.treatment.claim(*file)
        return True

    def _write(self, file: _File, picture: Picture, faces: Faces) -> None:
        data = encode_image(file.target, picture)
        self.treatment.write_faces(file.source, faces, file.outputs)
        file.outputs.write(file.target, data, self.treatment.settings)

    def _successes(
        self, started: Sequence[tuple[_File, Future[Result]]]
    ) -> Iterator[tuple[_File, Result]]:
        for file, future in started:
            try:
                yield file, future.result()
            except (SrganError, OSError) as error:
                self._fail(file, error)

    def _finish(self, writing: Sequence[tuple[_File, Future[None]]]) -> None:
        written = len(list(self._successes(writing)))
        self.outcome.written += written
        self.advance(advance=written)

    def _fail(self, file: _File, error: Exception) -> None:
        if self.is_single:
            raise error
        message = str(error)
        if not isinstance(error, SrganError):
            message = f"{file.source.path}: {first_line(error)}. Check it and the output folder."
        log.error("%s", message)
        self.outcome.failures.append(message)
        self.advance(advance=1)
