"""The rewritten code of a whole file, from the cache on disk or else from the rewriter."""

from __future__ import annotations

import marshal
import sys
from importlib.util import source_hash
from types import CodeType
from typing import Any

from .._core import disk_cache
from .._core.import_hook import unseen
from .build import build_hash
from .linking import Unlinked, link


def _key(source: bytes, path: str, keywords: dict[str, Any]) -> bytes:
    """All that decides the rewritten code."""
    has_columns = any(column for *_, column in _key.__code__.co_positions())  # not under `-X no_debug_ranges`
    parts = build_hash(), sys.version, sys.flags.optimize, has_columns, path, keywords, len(source)
    return source_hash(source) + source_hash(ascii(parts).encode())


def _rewritten(source: str | bytes, path: str, keywords: dict[str, Any]) -> Unlinked:
    from .rewriter.compiling import rewrite_file

    return rewrite_file(source, path, **keywords)


def code_of_text(source: str | bytes, path: str) -> CodeType:
    """The rewritten code of a program that is in no file. It may hold a secret, so it is kept off the disk."""
    with unseen:
        return link(_rewritten(source, path, {}))


def code_of_file(source: bytes, path: str, *, is_script: bool = False, **keywords: Any) -> CodeType:
    """The rewritten code of a module or a script. `keywords` are for `compile`."""
    with unseen:
        key = _key(source, path, keywords)
        if (stored := disk_cache.load(key)) is None:
            unlinked = _rewritten(source, path, keywords)
            disk_cache.store(key, marshal.dumps(unlinked))
            return link(unlinked)
        if is_script:  # whose warnings Python gives at every run, having no cache of it
            compile(source, path, "exec", dont_inherit=True, **keywords)
        return link(marshal.loads(stored))
