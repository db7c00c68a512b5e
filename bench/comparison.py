"""Measures adstate and a peer in alternation, and prints the ratio with its spread."""

import statistics
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from servers import Options, Sample, Server, load

Starter = Callable[[], AbstractContextManager[Server]]


@dataclass
class Contender:
    name: str
    start: Starter
    scenario: Options
    warm_up_seconds: float = 1


def measure(contenders: Sequence[Contender], rounds: int, **pace: float) -> list[list[Sample]]:
    """Rounds alternate, so that whatever disturbs the machine disturbs all alike."""
    with ExitStack() as stack:
        loads = [
            stack.enter_context(load(stack.enter_context(each.start()), each.scenario)) for each in contenders
        ]
        for contender, generator in zip(contenders, loads, strict=True):
            generator.run(**pace | {"millis": round(1000 * contender.warm_up_seconds)})
        samples = [[generator.run(**pace) for generator in loads] for _ in range(rounds)]
    return [list(column) for column in zip(*samples, strict=True)]


def spread(values: Sequence[float]) -> str:
    middle = statistics.median(values)
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    if len(values) == 1:
        return f"{middle:,.{digits}f}"
    return f"{middle:,.{digits}f} ({min(values):,.{digits}f}–{max(values):,.{digits}f})"


@dataclass
class Goal:
    work: str
    peer: str
    ours: list[float]
    theirs: list[float]
    target: float
    within: bool = False  # Ours may be this many times theirs. Otherwise theirs must be this many times ours.

    @property
    def ratios(self) -> list[float]:
        return [a / b if self.within else b / a for a, b in zip(self.ours, self.theirs, strict=True)]

    def row(self) -> list[str]:
        ratio = statistics.median(self.ratios)
        met = ratio <= self.target if self.within else ratio >= self.target
        target = f"{'within ' if self.within else ''}{self.target:g}x"
        figures = [spread(self.ours), self.peer, spread(self.theirs), spread(self.ratios)]
        return [self.work, *figures, target, "met" if met else "**missed**"]


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        for cells in (headings, ["---"] * len(headings), *rows):
            print(f"| {' | '.join(cells)} |")
        print()
