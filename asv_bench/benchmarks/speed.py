"""A benchmark class for each group of workloads and each function in it, such as `InCacheLog`.

asv names a parameter by its position. One list of all the workloads would shift when the table gains a row,
and two commits would then be compared on different work.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import fastmath as fm
from fastmath._bench.calls import as_out, as_tuple

from . import reductions
from .bodies import BODIES
from .expressions import EXPRESSIONS
from .workloads import PARTS, WORKLOADS, Workload, function_named


def _bound(work: Workload) -> partial[Any]:
    if work.is_reduction:
        return reductions.of_fastmath(work.function, *work.inputs(), work.axis)
    if work.function in BODIES:
        return partial(fm.fuse(BODIES[work.function].on(np)), *work.inputs())
    if work.function not in EXPRESSIONS:
        return partial(function_named(work.function), *work.inputs())
    body = EXPRESSIONS[work.function].function(fm, float)
    return partial((lambda *inputs: fm.fuse(body)(*inputs)) if work.is_first_call else fm.fuse(body), *work.inputs())


class _Benchmark:
    workloads: dict[str, Workload]
    param_names = ("workload",)
    # Making the input of a large workload takes far longer than the call, and asv does it for each sample.
    repeat = (3, 10, 2.0)

    def setup(self, name: str) -> None:
        work = self.workloads[name]
        np.seterr(all="ignore")
        fm.set_options(**{"threads": None if work.all_cores else 1, **dict(work.options)})
        if work.result == "kept":
            # As when every result is kept alive, each call gets fresh pages.
            fm.set_options(buffer_pool_mib=0)
        call, keywords = _bound(work), dict(work.keywords)
        if work.result == "out":
            models = call(**{name: value for name, value in work.keywords if name != "req"})
            keywords["out"] = as_out([np.zeros(model.shape, model.dtype) for model in as_tuple(models)])
        self.call = partial(call, **keywords)
        self.call()

    def time_call(self, name: str) -> None:
        self.call()


def _class_name(work: Workload) -> str:
    words = re.findall(r"[a-z0-9]+", f"{work.group} {work.function}".lower())
    name = "".join(word.capitalize() for word in words)
    return name if name.isidentifier() else f"Of{name}"


def _classes() -> Iterator[tuple[str, type]]:
    grouped: dict[str, dict[str, Workload]] = {}
    for work in WORKLOADS.values():
        if PARTS not in work.peers:  # asv has no peers, and times the whole and each part already
            grouped.setdefault(_class_name(work), {})[work.name] = work
    for name, workloads in grouped.items():
        yield name, type(name, (_Benchmark,), {"workloads": workloads, "params": [list(workloads)]})


globals().update(_classes())
