"""What a builder may end in, beside plain nodes."""

from __future__ import annotations

from typing import NamedTuple, NoReturn

from .._graph.nodes import Node

PASS_IT_IN = "keep that step outside the fused function"


class Untraceable(TypeError):
    """The code has asked of a node what only a real array can do."""


def refuse(what: str, instead: str = PASS_IT_IN) -> NoReturn:
    raise Untraceable(f"fuse cannot trace {what}: {instead}")


class AsArray(NamedTuple):
    """A result that is an array even with no dimensions, where most are scalars."""

    node: Node
