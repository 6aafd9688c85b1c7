"""From LLVM's IR to machine code, which is freed at the next compilation after its holder has gone."""

from __future__ import annotations

import collections
import os
import platform
import threading
import weakref
from collections.abc import Sequence
from typing import Any

from llvmlite import binding

_FEATURES = {"avx2": "+avx2,+fma,+f16c", "avx512": "+avx2,+fma,+f16c,+avx512f,+avx512bw,+avx512dq,+avx512vl"}

# llvmlite has a lock of its own, which a forked child must not inherit from a thread that no longer exists.
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)

# A finalizer may run on a thread that Numba has inside llvmlite's lock, while another holds ours and waits for that.
# So it takes no lock, and only leaves its engine and context here.
_dropped: collections.deque[tuple[Any, Any]] = collections.deque()


def start() -> None:
    """Raises OSError where the system forbids executable memory."""
    with _lock:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        binding.check_jit_execution()


class Code:
    """No optimising pass runs, and each has a context of its own, so nothing is shared with Numba or kept after it."""

    def __init__(self, source: str, names: Sequence[str], isa: str) -> None:
        with _lock:
            while _dropped:
                for part in _dropped.popleft():
                    part.close()
            context, target = binding.create_context(), binding.Target.from_triple(binding.get_process_triple())
            cpu = "x86-64" if platform.machine() == "x86_64" else ""
            machine = target.create_target_machine(cpu, _FEATURES.get(isa, ""), opt=1, jit=True)
            engine = binding.create_mcjit_compiler(binding.parse_assembly(source, context), machine)
            # Not at exit, when a daemon thread may still be running the code.
            weakref.finalize(self, _dropped.append, (engine, context)).atexit = False
            engine.finalize_object()
            self.addresses: list[int] = [engine.get_function_address(name) for name in names]
