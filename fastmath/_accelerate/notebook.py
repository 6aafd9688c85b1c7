"""Accelerates the cells of an IPython shell, and the modules that they import."""

from __future__ import annotations

import ast
import contextlib
from types import CodeType
from typing import Any

from .compiling import accelerated
from .imports import ImportHook
from .profiling import Profile


def accelerate_shell(shell: Any) -> contextlib.ExitStack:
    """Closing what it returns ends that."""
    plain = type(shell.compile)

    def compile_cell(self: Any, source: Any, *arguments: Any, **keywords: Any) -> CodeType:
        def compile_tree(tree: Any) -> CodeType:
            return plain.__call__(self, tree, *arguments, **keywords)  # type: ignore[no-any-return]

        is_statements = isinstance(source, (ast.Module, ast.Interactive))
        return accelerated(source, compile_tree, shell.user_ns) if is_statements else compile_tree(source)

    def fastmath_profile(line: str, cell: str) -> None:
        """Run the cell, and list the lines that took the time."""
        with Profile() as profile:
            shell.run_cell(cell)
        print(profile)

    # Cells, %time and %timeit all come through here. An AST transformer could not give the code its constants.
    shell.compile.__class__ = type(plain.__name__, (plain,), {"__call__": compile_cell})
    shell.register_magic_function(fastmath_profile, "cell")
    undo = contextlib.ExitStack()
    undo.callback(setattr, shell.compile, "__class__", plain)
    undo.enter_context(ImportHook(()))
    return undo
