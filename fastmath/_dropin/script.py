"""`python -m fastmath run`: a script or a module as Python would run it, on a patched NumPy."""

from __future__ import annotations

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from .patch import patch_numpy


def _run_file(path: str) -> None:
    # Not by runpy, which takes `__main__` away at the last line, while threads and exit handlers may still need it.
    main = sys.modules["__main__"] = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(main).update(__file__=path, __loader__=loader, __builtins__=builtins, __cached__=None)
    exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(main))


def _run_path(target: str) -> None:
    is_file = pkgutil.get_importer(target) is None  # and neither a folder nor a zip archive
    if not sys.flags.safe_path:
        # In place of the current folder, which `-m` put there.
        sys.path[:1] = [os.path.dirname(os.path.realpath(target))] if is_file else []
    if is_file:
        _run_file(os.path.abspath(target))
    else:
        runpy.run_path(target, run_name="__main__")


def run(target: str, arguments: list[str], is_module: bool) -> None:
    sys.argv[:] = [target, *arguments]
    patch_numpy()
    try:
        if is_module:
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            _run_path(target)
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
