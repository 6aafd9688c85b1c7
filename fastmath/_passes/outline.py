"""What a graph must compute to give its results, whatever the shapes of its arrays."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from .._graph.graph import Graph, needed_for
from .._graph.nodes import Folded, Leaf, Node, Reduce, View
from .smaller import may_have_smaller_steps


class Outline:
    """A graph and its results, with what follows from those alone. A result that is None is not computed."""

    def __init__(self, graph: Graph, results: Sequence[Node | None]) -> None:
        self.graph, self.results = graph, results
        wanted = [x for x in results if x is not None]
        #: Every step may warn, even one whose result is dropped. A gradient's steps do not.
        self.nodes = needed_for(wanted) if graph.first else graph.nodes
        self.users: dict[Node, list[Node]] = collections.defaultdict(list)
        for node in self.nodes:
            for operand in node.operands:
                self.users[operand].append(node)
        used = set(wanted).union(*(node.sources for node in self.nodes))
        #: The steps that are computed only to warn.
        self.unused = [] if graph.first else [x for x in self.nodes if x.is_elementwise and x not in used]
        #: All that is needed after the last pass.
        self.outputs = [*wanted, *self.unused]
        #: The nodes that take a pass of their own.
        self.ends = [x for x in self.nodes if x.has_own_pass and x.index >= graph.first]
        #: The arrays whose shapes decide all the others.
        self.leaves = [x for x in graph.nodes if isinstance(x, Leaf) and not x.is_scalar]
        #: The views that can be taken before anything is computed. A gradient's graph is for known shapes.
        self.early_views: dict[View, None] = {}
        for node in () if graph.first else self.ends:
            if isinstance(node, View) and (isinstance(node.operands[0], Leaf) or node.operands[0] in self.early_views):
                self.early_views[node] = None
        self.may_have_smaller_steps = may_have_smaller_steps(self.nodes)
        folds = {x.step for x in self.ends if isinstance(x, Folded)}
        last = [x for step in needed_for(self.outputs, ()) for x in step.operands] if folds else []
        #: Whether other work may run along the rows of a fold, while they are in cache.
        self.may_share_rows = len(folds) > 1 or any(
            x.ndim and not (x.is_elementwise or isinstance(x, Reduce)) for x in last
        )
