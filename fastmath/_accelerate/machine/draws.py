"""A draw of random numbers cannot be undone. So when Python runs an undone turn, it is given the same draws again.

Rewritten code calls ``drawing(rng.normal)(...)``, which is `rng.normal` itself unless this thread has such draws.
"""

from __future__ import annotations

import collections
import sys
from _thread import get_ident
from collections.abc import Sequence
from types import FrameType
from typing import Any

from ..written import undone_draws


class _Replay:
    def __init__(self, draws: Sequence[Any], frame: FrameType) -> None:
        self._draws = collections.deque(zip(draws[::3], draws[1::3], draws[2::3], strict=True))
        self._frame = frame

    def __call__(self, function: Any, /, *arguments: Any, **named: Any) -> Any:
        drawn_by, given, result = self._draws.popleft()
        # An exception from a signal's handler may have ended the turn.
        is_same = drawn_by == function and len(given) == len(arguments) + len(named) and self._is_running()
        if not (is_same and self._draws):
            del undone_draws[get_ident()]
        return result if is_same else function(*arguments, **named)

    def _is_running(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and frame is not self._frame:
            frame = frame.f_back
        return frame is not None


def keep(draws: Sequence[Any]) -> None:
    """Takes the function, the arguments and the result of each, in one list."""
    undone_draws[get_ident()] = _Replay(draws, sys._getframe(1))


def are_pending() -> bool:
    return get_ident() in undone_draws
