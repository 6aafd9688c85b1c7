"""What the command, the notebook extension and their workers turn on: the rewriting of imports, and the patch."""

from __future__ import annotations

import contextlib
from types import ModuleType
from typing import Any, NamedTuple

from .._core.import_hook import when_imported


class Rewriting(NamedTuple):
    """What is rewritten beside the user's own modules."""

    packages: tuple[str, ...] = ()
    #: The path of the script, which no import hook sees.
    script: str | None = None


class Options(NamedTuple):
    """A process's options, in plain values that another process can take."""

    chosen: dict[str, Any]
    #: Those that its patch was made with. None if the program has undone the patch.
    of_patch: dict[str, Any] | None


class Acceleration(contextlib.ExitStack):
    """Accelerates this process until it is closed. It does not import NumPy, and patches that once the program does."""

    def __init__(self, rewriting: Rewriting | None, options: Options | None = None) -> None:
        super().__init__()
        self.rewriting, self._inherited, self._has_numpy, self._is_open = rewriting, options, False, True
        self.callback(setattr, self, "_is_open", False)
        when_imported("numpy", self._patch)
        if rewriting:
            from .._accelerate.imports import ImportHook

            self.enter_context(ImportHook(rewriting.packages))

    def _patch(self, _: ModuleType) -> None:
        from .._core import settings
        from .._functions.options import set_for_process
        from .patch import Patch

        if not self._is_open or self._has_numpy:
            return
        if self._inherited is None:
            self.enter_context(Patch(settings.current()))
        else:
            set_for_process(self._inherited.chosen)
            if self._inherited.of_patch is not None:
                self.enter_context(Patch(settings.DEFAULTS.changed(self._inherited.of_patch)))
        self._has_numpy = True

    def options(self) -> Options | None:
        """Those in force now. None if there are none yet, so that the environment decides."""
        if not self._has_numpy:
            return self._inherited
        from .._functions.options import of_process
        from .patch import options_of_patch

        return Options(of_process(), options_of_patch())
