"""Rows of trials in, and means and verdicts out. Each row has a `method` and a `unit`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

from srgan.media.tables import Row
from srgan.studies.methods import Method
from srgan.studies.parts import Part
from srgan.studies.statistics import Difference, difference


class Measure(NamedTuple):
    key: str  # In the rows. One that lacks it is left out of this measure.
    name: str
    unit: str  # As it follows a number: " dB", or "% of the eye distance".
    digits: int
    direction: int  # 1 if higher is better, -1 if lower is, and 0 if neither.
    method: str  # How it is measured.
    matters: float = 0  # The least difference worth having. Measures with one get verdicts.
    is_share: bool = False  # Its rows hold 0 or 1, and it is shown in percent.

    @property
    def factor(self) -> int:
        return 100 if self.is_share else 1


class Finding(NamedTuple):
    method: Method
    rival: Method
    measure: Measure
    difference: Difference


@dataclass
class Trials:
    """All methods on the same inputs, as under one condition. The first measure decides."""

    title: str
    description: str
    rows: list[Row]
    methods: list[Method]
    measures: list[Measure]
    references: Sequence[str] = ()  # Keys of methods that are shown, but are not to be had.
    parts: list[Part] = field(default_factory=list)
    decides: bool = True  # Whether it goes into the answer.

    def __post_init__(self) -> None:
        self.methods = [each for each in self.methods if each.key in self._by_method]
        main, *others = self.measures
        self.measures = [main, *(m for m in others if any(m.key in row for row in self.rows))]

    @cached_property
    def _by_method(self) -> dict[str, list[Row]]:
        by_method = defaultdict(list)
        for row in self.rows:
            by_method[row["method"]].append(row)
        return dict(by_method)

    @property
    def contenders(self) -> list[Method]:
        return [each for each in self.methods if each.key not in self.references]

    def values(self, method: Method, key: str) -> list[float]:
        return [row[key] for row in self._by_method[method.key] if row.get(key) is not None]

    def mean(self, method: Method, measure: Measure) -> float | None:
        values = self.values(method, measure.key)
        return measure.factor * fmean(values) if values else None

    def milliseconds(self, method: Method) -> float | None:
        return median(values) if (values := self.values(method, "ms")) else None

    def by_unit(self, method: Method, measure: Measure) -> dict[str, float]:
        """Signed so that higher is better."""
        values = defaultdict(list)
        for row in self._by_method[method.key]:
            if row.get(measure.key) is not None:
                values[row["unit"]].append(row[measure.key])
        return {
            unit: measure.direction * measure.factor * fmean(own) for unit, own in values.items()
        }

    def best(self, methods: Sequence[Method], measure: Measure) -> Method:
        return max(methods, key=lambda m: fmean(self.by_unit(m, measure).values() or [-1e300]))

    def against(self, method: Method, rivals: Sequence[Method], measure: Measure) -> Finding:
        """Against the best of them, over the units that both have."""
        rival = self.best(rivals, measure)
        ours, theirs = self.by_unit(method, measure), self.by_unit(rival, measure)
        gains = [ours[unit] - theirs[unit] for unit in ours if unit in theirs]
        span = measure.factor if measure.is_share else 0
        return Finding(
            method, rival, measure, difference(gains, measure.matters, span, len(rivals))
        )

    def findings(self, measure: Measure | None = None) -> list[Finding]:
        """Each candidate against the best of the others, the best candidate first."""
        measure = measure or self.measures[0]
        found = [
            self.against(method, rivals, measure)
            for method in self.contenders
            if method.is_candidate and (rivals := [m for m in self.contenders if m is not method])
        ]
        best = self.best([each.method for each in found], measure) if found else None
        return sorted(found, key=lambda each: each.method is not best)


def pooled(all_trials: Sequence[Trials]) -> tuple[Trials, list[Trials]]:
    """Those that decide and have the most contenders, as one; and which they are."""
    deciding = [each for each in all_trials if each.decides]
    first = max(deciding, key=lambda each: len(each.contenders))
    alike = [each for each in deciding if each.contenders == first.contenders]
    rows = [row for each in alike for row in each.rows]
    return Trials("overall", "", rows, first.methods, first.measures, first.references), alike
