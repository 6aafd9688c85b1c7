"""`python -m fastmath run`: a script or a module as Python would run it, but accelerated."""

from __future__ import annotations

import builtins
import contextlib
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from .._accelerate import accelerate_imports, profile
from .patch import patch_numpy

_LAUNCHERS = (__name__, "runpy", "fastmath._accelerate.imports", "fastmath._accelerate.compiling")


def _run_file(path: str, rewrites: bool) -> None:
    # Not by runpy, which takes `__main__` away at the last line, while threads and exit handlers may still need it.
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    if sys.version_info < (3, 14):
        main.__annotations__ = {}
    source = loader.get_data(path)
    if rewrites:
        from .._accelerate.imports import code_of_file
    exec(code_of_file(source, path) if rewrites else compile(source, path, "exec", dont_inherit=True), vars(main))


def _run_path(target: str, rewrites: bool) -> None:
    is_file = pkgutil.get_importer(target) is None  # and neither a folder nor a zip archive
    if not sys.flags.safe_path:
        # In place of the current folder, which `-m` put there.
        sys.path[:1] = [os.path.dirname(os.path.realpath(target))] if is_file else []
    if is_file:
        _run_file(os.path.abspath(target), rewrites)
    else:
        runpy.run_path(target, run_name="__main__")


def run(target: str, arguments: list[str], is_module: bool, packages: list[str] | None, profiles: bool) -> None:
    """`packages` are accelerated beside the user's own code. With None, nothing is rewritten."""
    sys.argv[:] = [target, *arguments]
    patch_numpy()
    if packages is not None:
        accelerate_imports(*packages)
    try:
        with contextlib.ExitStack() as stack:
            if profiles:
                stack.callback(print, found := profile(), file=sys.stderr)
                stack.enter_context(found)
            if is_module:
                runpy.run_module(target, run_name="__main__", alter_sys=True)
            else:
                _run_path(target, packages is not None)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in _LAUNCHERS:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
