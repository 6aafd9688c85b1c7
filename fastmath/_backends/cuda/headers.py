"""The kernels' headers as one text. CuPy's cache goes by the source alone, so it would miss a changed include."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "_kernels"

# Included only under conditions that are false on a GPU.
_FOR_CPUS = {"avx512.hpp", "avx2.hpp", "neon.hpp", "emulated64.hpp", "scalar.hpp"}
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@functools.cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8").replace("#pragma once\n", "")


def inlined(headers: Iterable[str]) -> str:
    """These headers of `_kernels`, with all that they include, once each."""
    seen: set[Path] = set()

    def expand(path: Path) -> str:
        if path in seen:
            return ""
        seen.add(path)
        return _INCLUDE.sub(
            lambda line: line[0] if line[1] in _FOR_CPUS else expand((path.parent / line[1]).resolve()), _text(path)
        )

    return "".join(expand(KERNELS / header) for header in headers)
