"""The `out` and `req` of a call that may have several results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.layouts import may_overlap

REQUESTS = ("write", "add", "null")


def outputs_from(out: Any, count: int, req: Any) -> tuple[Any, ...]:
    """An array or None for each result."""
    if not isinstance(req, str) or req not in REQUESTS:
        raise ValueError(f"req must be 'write', 'add' or 'null', not {req!r}")
    outs = (None,) * count if out is None else out if isinstance(out, tuple) else (out,)
    if len(outs) != count:
        raise ValueError(f"`out` must be a tuple with one entry for each of the {count} results, not {len(outs)}")
    if req != "write" and all(each is None for each in outs):
        raise ValueError(f"req={req!r} needs an `out` array")
    return tuple(outs)


def overlap_each_other(outs: Sequence[Any]) -> bool:
    return any(may_overlap(out, other) for i, out in enumerate(outs) for other in outs[:i])
