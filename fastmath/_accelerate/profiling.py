"""Says which lines took the time, and what ran them. A thread samples the line, and the regions tell what they did."""

from __future__ import annotations

import ast
import collections
import dis
import linecache
import os
import sys
import threading
import time
from types import FrameType
from typing import Any, NamedTuple, Self

from .._core.originals import original_of
from .._core.own_numpy import np
from .._ops.registry import LARGE_DRAWS
from . import counters
from .imports import is_users
from .rewriter.spellings import COMPOSITE, FUSING, HEAVY, MOVING

_INTERVAL, _MOST_LINES, _LEAST_SHARE = 0.001, 20, 0.01
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_SOMETIMES_OURS = MOVING.union(COMPOSITE, HEAVY, LARGE_DRAWS)
_METHODS = {*dir(np.ndarray), *dir(np.random.Generator)} - {"reshape", "view", "transpose", "ravel", "item"}
#: Only a long operation of NumPy's lets the sampler in during one of these.
_INDEXING = ("BINARY_SUBSCR", "STORE_SUBSCR", "BINARY_SLICE", "STORE_SLICE", "BINARY_OP")
_UNDONE = ". Python ran some turns, which met something unusual"
_Place = tuple[str, int]


class Line(NamedTuple):
    """One entry of a profile."""

    file: str
    number: int
    seconds: float
    #: "machine", "fused", "kernel", "numpy" or "python".
    how: str
    why: str
    source: str


def _is_accelerated(frame: FrameType) -> bool:
    return original_of(frame.f_code) is not frame.f_code


class Profile:
    """Of the thread that enters it. Afterwards it has `seconds` and `lines`, and prints as a table."""

    def __init__(self, thread: int | None = None) -> None:
        self.seconds, self._thread = 0.0, thread
        self._samples: dict[_Place, float] = collections.defaultdict(float)
        #: For each line, the detail of each outcome that its regions have had.
        self._outcomes: dict[_Place, dict[str, Any]] = collections.defaultdict(dict)
        self._last_lines: dict[_Place, int] = {}
        self._are_users: dict[str, bool] = {}
        self._rewritten: set[_Place] = set()
        self._in_numpy: set[_Place] = set()
        self._globals: dict[str, dict[str, Any]] = {}

    def __enter__(self) -> Self:
        self._is_done = threading.Event()
        self._sampler = threading.Thread(target=self._sample, args=[self._thread or threading.get_ident()], daemon=True)
        self._earlier_observer = counters.observe(self._observe)
        self._sampler.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_done.set()
        self._sampler.join()
        counters.observe(self._earlier_observer)

    def _sample(self, thread: int) -> None:
        before = time.perf_counter()
        while not self._is_done.wait(_INTERVAL):
            frame, now = sys._current_frames().get(thread), time.perf_counter()
            innermost = frame
            while frame and not (_is_accelerated(frame) or self._is_users(frame.f_code.co_filename)):
                frame = frame.f_back
            if frame:
                place = frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno
                self._samples[place] += now - before
                self._rewritten |= {place} if _is_accelerated(frame) else set()
                self._globals[place[0]] = frame.f_globals
                if frame is innermost and dis.opname[frame.f_code.co_code[frame.f_lasti]] in _INDEXING:
                    self._in_numpy.add(place)
            self.seconds, before = self.seconds + now - before, now

    def _is_users(self, path: str) -> bool:
        if path not in self._are_users:
            self._are_users[path] = not path.startswith((_PACKAGE, "<frozen")) and is_users(path)
        return self._are_users[path]

    def _observe(self, outcome: str, last_line: int, detail: Any) -> None:
        frame = sys._getframe(1)
        while outcome == "not compiled" and frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        place = frame.f_code.co_filename, frame.f_lineno
        if detail is not None and outcome not in ("foreign", "declined", "not compiled"):
            detail = max(detail, self._outcomes[place].get(outcome, detail))
        self._outcomes[place][outcome] = detail
        if last_line and outcome in ("fused", "kernel"):
            self._last_lines[place] = last_line

    @property
    def lines(self) -> list[Line]:
        """The slowest first."""
        ranked = sorted(self._samples.items(), key=lambda pair: -pair[1])
        return [
            Line(*place, seconds, *self._verdict(place), linecache.getline(*place).strip()) for place, seconds in ranked
        ]

    def _verdict(self, place: _Place) -> tuple[str, str]:
        outcomes = self._outcomes.get(place, {})
        has_moved = bool(outcomes.keys() & {"moved", "fused", "kernel"})
        ours = FUSING.union(MOVING | COMPOSITE if has_moved else (), (*HEAVY, *LARGE_DRAWS) * ("shared" in outcomes))
        lacking = _lacking(place, self._globals[place[0]], ours)
        if "compiled" in outcomes:
            return "machine", "it runs as machine code, with the lines that it leads" + _UNDONE * ("undone" in outcomes)
        if "foreign" in outcomes:
            return "python", f"its operators are those of a {outcomes['foreign']}: compute on a plain numeric array"
        if lacking := lacking or "such indexing by arrays" * ("indexed" in outcomes):
            beside = ". The rest is fused" * ("fused" in outcomes)
            return "numpy", f"fastmath has no {lacking}, so NumPy runs that{beside}"
        if "fused" in outcomes:
            reach = f", down to line {self._last_lines[place]}" if place in self._last_lines else ""
            return "fused", f"{outcomes['fused'][0]} operations in one program{reach}"
        if outcomes.get("small") and "kernel" not in outcomes:
            return "kernel", f"one operation at a time, on only {outcomes['small']} elements, so work on more at once"
        if outcomes.keys() & {"kernel", "call", "moved", "shared"}:
            why = f", because {outcomes['declined']}" if "declined" in outcomes and "kernel" not in outcomes else ""
            return "kernel", f"one operation at a time{why}"
        if "declined" in outcomes and place in self._in_numpy:
            return "numpy", f"it runs as written, because {outcomes['declined']}"
        if place in self._in_numpy:
            hint = "" if place in self._rewritten else ": if it has arithmetic, put it under @fm.accelerate"
            return "numpy", f"it indexes, copies or computes in NumPy{hint}"
        if "not compiled" in outcomes:
            return "python", f"it is not compiled, because {outcomes['not compiled']}"
        if place not in self._rewritten:
            return "python", "nothing in its function was rewritten: it has no arithmetic, or needs @fm.accelerate"
        return "python", "it does no arithmetic on whole arrays, and has not been compiled"

    def __str__(self) -> str:
        shown = [x for x in self.lines[:_MOST_LINES] if x.seconds >= _LEAST_SHARE * self.seconds]
        rows = [f"{self.seconds:.3f} s in all. The lines that took the most:"]
        for file, number, seconds, how, why, source in shown:
            rows.append(f"{seconds / self.seconds:4.0%}  {how:7}  {os.path.basename(file)}:{number}  {source[:100]}")
            rows.append(f"{'':15}{why}")
        return "\n".join(rows)

    __repr__ = __str__


def _lacking(place: _Place, namespace: dict[str, Any], ours: frozenset[str]) -> str:
    """What the line asks of NumPy or SciPy that no kernel of ours does."""
    source = linecache.getline(*place).strip()
    for text in (source, f"{source} pass", f"{source}]", f"{source})"):
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except SyntaxError:
            continue
        found = ["matrix product" for x in nodes if isinstance(x, ast.MatMult)]
        for path in (ast.unparse(x.func) for x in nodes if isinstance(x, ast.Call)):
            root, name = namespace.get(path.partition(".")[0]), path.rpartition(".")[2]
            library = str(getattr(root, "__module__", None) or getattr(root, "__name__", "")).partition(".")[0]
            is_theirs = library in ("numpy", "scipy", "fastmath") or ("." in path and name in _METHODS)
            if is_theirs and name not in ours:
                found.append("such " * (name in _SOMETIMES_OURS) + (name if "(" in path else path))
        return " or ".join(dict.fromkeys(found))
    return ""
