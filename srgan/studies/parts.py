"""What a report is made of."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from PIL import Image


class Cell(NamedTuple):
    text: str
    is_best: bool = False
    shade: float = 0  # From 0 to 1.


@dataclass
class Table:
    kind: ClassVar = "table"
    title: str
    method: str  # How its numbers were measured. It is shown beside them.
    headings: list[str]
    rows: list[list[Cell]] | list[list[str]]
    folded: bool = False  # Shown on request, and always in print.


@dataclass
class Gallery:
    kind: ClassVar = "gallery"
    title: str
    method: str
    headings: list[str]
    rows: list[tuple[str, list[Image.Image]]]  # A caption, and an image for each heading.


class Bar(NamedTuple):
    """Places are in percent of the chart's width. A bar with no interval has `low` at `high`."""

    label: str
    text: str
    verdict: str
    gain: float
    low: float
    high: float


@dataclass
class Chart:
    kind: ClassVar = "chart"
    title: str
    method: str
    bars: list[Bar]
    zero: float
    band: float  # How far the differences that do not matter reach from zero.


@dataclass
class Plot:
    kind: ClassVar = "plot"
    title: str
    method: str
    image: Image.Image


Part = Table | Gallery | Chart | Plot


@dataclass
class Chapter:
    title: str
    sentences: list[str]
    parts: list[Part] = field(default_factory=list)
