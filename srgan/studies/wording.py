"""Verdicts in plain sentences. No other module words one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from srgan.studies.methods import Method
from srgan.studies.statistics import Verdict
from srgan.studies.study import Finding, Measure, Trials, pooled


class Nouns(NamedTuple):
    unit: str = "person"
    units: str = "people"
    item: str = "face"  # What one timing is of.

    def counted(self, units: int) -> str:
        return f"{units:,} {self.unit if units == 1 else self.units}"


def amount(value: float, measure: Measure) -> str:
    return f"{value:.{measure.digits}f}{' points' if measure.is_share else measure.unit}"


def interval(finding: Finding) -> str:
    """Signed, where above zero is better."""
    gain, low, high = (f"{each:+.{finding.measure.digits}f}" for each in finding.difference[:3])
    return "" if math.isnan(finding.difference.low) else f"{gain} ({low} to {high})"


def sentence(finding: Finding, nouns: Nouns) -> str:
    """Without its capital and full stop."""
    method, rival, measure, found = finding
    ours, theirs, among = method.label, rival.label, nouns.counted(found.units)
    if found.verdict is Verdict.SAME:
        return (
            f"there is no difference that matters between {ours} and {theirs}: under"
            f" {amount(measure.matters, measure)} in {measure.name}, over {among}"
        )
    if found.verdict is Verdict.TOO_FEW:
        side = "ahead" if found.gain > 0 else "behind"
        seen = f"{amount(abs(found.gain), measure)} {side}" if found.gain else "level"
        seen = f" It is {seen} in {measure.name}, which may be chance." if found.units else ""
        return (
            f"with {among} there are too few to judge {ours} against {theirs};"
            f" about {found.needed:,} would do.{seen}"
        ).removesuffix(".")
    low, high = (f"{each:.{measure.digits}f}" for each in sorted(map(abs, found[1:3])))
    return (
        f"{ours} is {found.verdict} than {theirs} by {amount(abs(found.gain), measure)} in"
        f" {measure.name} ({low} to {high}, over {among})"
    )


def answer(all_trials: Sequence[Trials], nouns: Nouns) -> list[str]:
    """Which method to use, by how much, and at what cost in time."""
    overall, parts = pooled(all_trials)
    measure = overall.measures[0]
    if not (findings := overall.findings()):
        only = overall.methods[0]
        value = f"{overall.mean(only, measure):.{measure.digits}f}{measure.unit}"
        return [
            f"With {only.label} input, {measure.name} is {value}.",
            "Give a --model to compare.",
        ]
    method, rival, _, found = findings[0]
    said = sentence(findings[0], nouns)
    if len(parts) > 1:
        said = f"across {len(parts)} conditions, {said}"
    times = {each.key: overall.milliseconds(each) for each in (method, rival)}
    quicker = min((rival, method), key=lambda each: times[each.key] or 0)
    choice = {Verdict.BETTER: method, Verdict.WORSE: rival, Verdict.SAME: quicker}.get(
        found.verdict
    )
    sentences = [
        f"Use {choice.label}: {said}." if choice else f"No choice can be made yet: {said}."
    ]
    if cost := _cost(overall, (rival, method) if choice is rival else (method, rival), nouns):
        sentences.append(cost)
    baselines = [each for each in overall.contenders if not each.is_candidate]
    if choice and (beaten := _where_beaten(choice, parts)):
        sentences.append(f"But it is worse than another method under {', '.join(beaten)}.")
    elif rival.is_candidate and baselines and found.verdict is not Verdict.TOO_FEW:
        best = overall.against(choice or method, baselines, measure)
        sentences.append(f"Beside the baselines, {sentence(best, nouns)}.")
    return sentences


def _where_beaten(choice: Method, parts: Sequence[Trials]) -> list[str]:
    def verdict(trials: Trials) -> Verdict:
        rivals = [each for each in trials.contenders if each.key != choice.key]
        return trials.against(choice, rivals, trials.measures[0]).difference.verdict

    return [each.title for each in parts if verdict(each) is Verdict.WORSE]


def _cost(trials: Trials, methods: Sequence[Method], nouns: Nouns) -> str:
    timed = [
        (each.label, time) for each in methods if (time := trials.milliseconds(each)) is not None
    ]
    costs = [f"{label} takes {duration(time)}" for label, time in timed]
    return f"For each {nouns.item}, {' and '.join(costs)}." if costs else ""


def duration(milliseconds: float) -> str:
    if milliseconds >= 10_000:
        return f"{milliseconds / 1000:,.0f} s"
    return f"{milliseconds:,.0f} ms" if milliseconds >= 10 else f"{milliseconds:.1f} ms"
