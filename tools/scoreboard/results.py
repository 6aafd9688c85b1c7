"""The times of one workload, and its row in a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

#: A share of a plain copy's bandwidth, and the ratio that is a tie at that speed.
_MEMORY_SPEED, _TIE = 0.75, 0.95


@dataclass
class Result:
    label: str
    size: int
    #: The bytes that a call reads and writes.
    moved: int
    #: The errors, in ULP, beyond which fastmath is wrong and a peer does not count.
    bound: float
    peer_bound: float
    seconds: dict[str, float] = field(default_factory=dict)
    errors: dict[str, float] = field(default_factory=dict)
    #: The message of each peer that raised an exception.
    failures: dict[str, str] = field(default_factory=dict)
    #: The peers left out for being far behind at a smaller size.
    dropped: list[str] = field(default_factory=list)
    copy_seconds: float | None = None

    @property
    def is_wrong(self) -> bool:
        return not self.errors["fastmath"] <= self.bound

    @property
    def peers(self) -> list[str]:
        """Fastest first."""
        return sorted((name for name in self.seconds if name != "fastmath"), key=self.seconds.__getitem__)

    def counts(self, peer: str) -> bool:
        return peer == "numpy" or self.errors[peer] <= self.peer_bound

    @property
    def rival(self) -> str | None:
        """The fastest peer that counts, or the fastest of all if none does."""
        return next(filter(self.counts, self.peers), next(iter(self.peers), None))

    def ratio_to(self, peer: str | None) -> float | None:
        """How many times faster fastmath is. A wrong result has no speed."""
        return None if self.is_wrong or peer not in self.seconds else self.seconds[peer] / self.seconds["fastmath"]

    @property
    def ratio(self) -> float | None:
        return self.ratio_to(self.rival)

    @property
    def ratio_to_any(self) -> float | None:
        """To the fastest peer, whatever its error."""
        return self.ratio_to(next(iter(self.peers), None))

    @property
    def share_of_copy(self) -> float | None:
        return self.copy_seconds and self.copy_seconds / self.seconds["fastmath"]

    @property
    def is_lost(self) -> bool:
        """Where both sides run at the speed of memory, a little slower is a tie."""
        at_memory_speed = (self.share_of_copy or 0) >= _MEMORY_SPEED
        return self.ratio is not None and self.ratio < (_TIE if at_memory_speed else 1)

    def is_behind(self, name: str, factor: float) -> bool:
        return name in self.peers and self.seconds[name] > factor * self.seconds[self.rival]


def _cell(result: Result, name: str) -> str:
    if name not in result.seconds:
        return "failed" if name in result.failures else "dropped" if name in result.dropped else ""
    seconds, error = result.seconds[name], result.errors[name]
    is_first_call = result.label.startswith("first call")
    text = f"{seconds * 1e3:.3g} ms" if is_first_call else f"{float(f'{seconds / result.size * 1e9:.3g}'):g}"
    return text + (f" ({error:.3g} ULP)" if error > 1 else "")


def table_head(libraries: Sequence[str]) -> str:
    return f"| Work | Ratio | To | {' | '.join(libraries)} |\n|{' --- |' * (len(libraries) + 3)}"


def table_row(result: Result, libraries: Sequence[str]) -> str:
    ratio = "**WRONG**" if result.is_wrong else f"**{result.ratio:.2f}**" if result.ratio else ""
    cells = [result.label.replace("*", r"\*"), ratio, result.rival or "", *(_cell(result, name) for name in libraries)]
    return f"| {' | '.join(cells)} |"
