"""Runs hot code as machine code, and decides when to have it compiled. `compiler/` writes that code.

The rest of this package is imported only once it has something to do, since a short program would notice.
"""

from __future__ import annotations

import sys
import time
from importlib.util import source_hash

from ..._backends import selection
from ..._core import disk_cache
from ..._core.settings import Settings, current
from ..build import build_hash
from ..hot import Hot, Runner

#: In seconds. Loading the compiler holds the GIL for about a seventh of this, so a shorter program goes without.
BEFORE_COMPILING = 0.4

_first_warm = time.perf_counter()


def seconds_since_warm() -> float:
    """Since any code first became so."""
    return time.perf_counter() - _first_warm


def key_of(hot: Hot, settings: Settings) -> bytes:
    """That of its machine code in the cache."""
    options = selection.isa_of(settings), settings.as_dict() | {"jit": None}
    return source_hash(hot.listing) + source_hash(build_hash() + ascii((options, sys.version)).encode())


def runner_for(hot: Hot, is_wanted_now: bool) -> Runner | None:
    """None if there is no code for it yet, and none will be made for a while."""
    if not (is_wanted_now or seconds_since_warm() > BEFORE_COMPILING):
        is_missing = hot.is_missing or not disk_cache.load(key_of(hot, current().for_plans))
        if is_missing:
            hot.is_missing = True
            return None
    from . import runner

    return runner.new_runner(hot)
