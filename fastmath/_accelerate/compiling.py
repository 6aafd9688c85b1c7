"""From a tree to rewritten code."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Container, Iterator, Mapping
from types import CodeType
from typing import Any

from .._core.originals import Original
from .rewriting import Rewriter
from .trees import changed


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested_code(constant)


def place_of(code: CodeType) -> tuple[str, int]:
    return code.co_qualname, code.co_firstlineno


def accelerated(
    tree: ast.Module | ast.Interactive,
    compile_tree: Callable[[Any], CodeType],
    namespace: Mapping[str, Any],
    only: Container[ast.stmt] | None = None,
) -> CodeType:
    """`namespace` has the global names that are known already. With `only`, the other statements are left alone."""
    original = compile_tree(tree)
    try:
        rewriter = Rewriter(tree, namespace)
        body = [x if only is not None and x not in only else rewriter.block([x], set())[0] for x in tree.body]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the original has given them
            code = compile_tree(changed(tree, body=body))
    except RecursionError:  # a formula of some hundred terms, with no brackets
        return original
    originals = {place_of(each): each for each in nested_code(original)}

    def bound(code: CodeType) -> CodeType:
        objects = rewriter.constants.objects
        constants = [
            bound(x) if type(x) is CodeType else objects.get(x, x) if type(x) is str else x for x in code.co_consts
        ]
        if all(new is old for new, old in zip(constants, code.co_consts, strict=True)):
            return code
        return code.replace(co_consts=(*constants, Original(originals[place_of(code)])))

    return bound(code)
