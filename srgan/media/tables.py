"""The one reader of tables, and the one CSV writer."""

import csv
import itertools
import logging
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Generic, TextIO, TypeVar

import numpy as np

from srgan.errors import SrganError, first_line, some_of
from srgan.process.files import Writer, atomic

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_TABLE_BYTES, MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS = 2**30, 50 * 2**20, 20_000_000
_HEADER_WITHIN = 50  # Lines. People put titles and notes above it.
_SAMPLE_BYTES = _LONGEST_LINE = 2**22

log = logging.getLogger(__name__)
Row = dict[str, Any]
Lines = Iterator[tuple[int, list[str]]]
Value = TypeVar("Value")


def read_table(path: Path, *layouts: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number and its cells by heading, from a CSV file or a workbook.

    The header is the first line that names every column of one of `layouts`. Headings are put in
    lower case, without spaces and underscores. Empty rows are dropped.
    """
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise SrganError(f"{path}: over the limit of 1 GiB for a table. Split it.")
    for rows in _sheets(path) if path.suffix.lower() in SHEET_SUFFIXES else _separated(path):
        for line, cells in itertools.islice(rows, _HEADER_WITHIN):
            headings = [heading(cell) for cell in cells]
            if any(set(map(heading, columns)) <= set(headings) for columns in layouts):
                if twice := [each for each in headings if each and headings.count(each) > 1]:
                    raise SrganError(
                        f"{path}, line {line}: the heading {twice[0]} is there twice. Rename one."
                    )
                yield from _named(path, rows, headings)
                return
    wanted = "; or ".join(", ".join(columns) for columns in layouts)
    raise SrganError(f"{path}: no header names the columns {wanted}. Add one.")


def open_text(path: Path) -> TextIO:
    """UTF-8, or what Excel and Notepad also write: UTF-16, and Windows-1252."""
    from bs4 import UnicodeDammit

    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: sample.rfind(b"\n")]  # Not within a character.
    encoding = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding
    return path.open(encoding=encoding or "utf-8", newline="")


def _separated(path: Path) -> Iterator[Lines]:
    """The file as each separator would split it."""

    def lines(separator: str) -> Lines:
        with open_text(path) as file:
            texts = iter(partial(file.readline, _LONGEST_LINE), "")
            unmarked = (text.removeprefix("\ufeff") for text in texts)
            reader = csv.reader(unmarked, delimiter=separator, skipinitialspace=True)
            try:
                yield from ((reader.line_num, [_tidy(cell) for cell in row]) for row in reader)
            except UnicodeDecodeError:
                raise SrganError(f"{path}: mixes encodings. Save it as CSV UTF-8.") from None
            except csv.Error as error:
                raise SrganError(
                    f"{path}, line {reader.line_num}: {error}. Check its quotes."
                ) from None

    return map(lines, ",;\t|")


def _tidy(cell: str) -> str:
    """Text that looks the same is the same: any space is a plain one, and accents are composed."""
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", re.sub(r"\s", " ", cell).replace("\u200b", "")).strip()


def _check_workbook(path: Path) -> None:
    """A small archive can unpack to gigabytes, and one far cell makes a sheet of billions."""
    is_large = path.stat().st_size > MAX_WORKBOOK_BYTES
    if not is_large and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as book:
            is_large = sum(each.file_size for each in book.infolist()) > MAX_WORKBOOK_BYTES
            for name in () if is_large else book.namelist():
                if cells := re.findall(rb'<c r="([A-Z]+)(\d+)"', book.read(name)):
                    columns = max(_column_number(each) for each in {each for each, _ in cells})
                    is_large |= columns * max(int(row) for _, row in cells) > MAX_WORKBOOK_CELLS
    if is_large:
        raise SrganError(
            f"{path}: over the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB or"
            f" {MAX_WORKBOOK_CELLS:,} cells for a workbook. Save the table alone, as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[:-5:-1]))


def _sheets(path: Path) -> Iterator[Lines]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_workbook(path)
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name).to_python(False) for name in book.sheet_names]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SrganError(
            f"{path}: not a workbook ({first_line(error)}). Use a whole copy."
        ) from None
    for rows in sheets:
        yield enumerate(([_text(value) for value in row] for row in rows), 1)


def _text(value: object) -> str:
    return _tidy(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def _named(path: Path, rows: Lines, headings: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    for line, cells in rows:
        if any(cells[len(headings) :]):
            raise SrganError(f"{path}, line {line}: more cells than headings. Check its quotes.")
        if any(cells):
            yield line, dict(itertools.zip_longest(headings, cells, fillvalue=""))


def whole_number(cell: str) -> int | None:
    """A count or a code, which a spreadsheet may have saved as 3.0."""
    number = re.fullmatch(r"(\d{1,15})([.,]00?)?", cell)
    return int(number[1]) if number else None


def heading(cell: str) -> str:
    return re.sub(r"[\s_]", "", cell.lower())


class FileIndex(Generic[Value]):
    """What a table says of each file, which it may name by path, name or stem, in any case."""

    def __init__(self, table: Path) -> None:
        self.table = table
        self._values: dict[str, Value] = {}

    def add(self, line: int, file: str, value: Value) -> None:
        key = _tidy(file).replace("\\", "/").removeprefix("./").casefold()
        if not np.array_equal(self._values.setdefault(key, value), value):  # type: ignore[arg-type]
            where = f", line {line}" if line else ""
            raise SrganError(f"{self.table}{where}: {file} is listed twice. Keep one row.")

    def get(self, name: str) -> Value | None:
        whole = PurePosixPath(_tidy(name).casefold())
        keys = (str(whole), str(whole.with_suffix("")), whole.name, whole.stem)
        return next((self._values[key] for key in keys if key in self._values), None)

    def check_covers(self, names: Sequence[str]) -> None:
        missing = [name for name in names if self.get(name) is None]
        if len(missing) == len(names):
            raise SrganError(
                f"{self.table}: names none of the images, such as {names[0]}."
                " Check its file column."
            )
        if missing:
            log.warning("%s has no row for %s.", self.table, some_of(missing))


def check_table_name(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise SrganError(f"{path}: the table's name must end in .csv.")


@contextmanager
def table_writer(
    path: Path, columns: Sequence[str], writer: Writer = atomic
) -> Iterator[Callable[[Row], object]]:
    """Yield a function that writes a row. Columns that a row lacks stay empty."""
    with (
        writer(path) as unfinished,
        unfinished.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        table = csv.DictWriter(file, columns)
        table.writerow({name: _cell(name) for name in columns})
        yield lambda row: table.writerow({name: _cell(value) for name, value in row.items()})


def write_table(path: Path, rows: Sequence[Row], writer: Writer = atomic) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    with table_writer(path, columns, writer) as write:
        for row in rows:
            write(row)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(float(value), 6)
    # A spreadsheet would run text that starts like a formula; after an apostrophe it stays text.
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
