"""The scoreboard of the simulated GPU: what each kernel does for an element, and the targets that need no device."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from . import simulated_folds, simulated_maps
from .simulated import Bench, Target, Work

#: Each has `works(bench)` and `targets(bench)`.
_GROUPS = [simulated_maps, simulated_folds]
_MOST_SECONDS_TO_COMPILE = 3


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _print_head(*titles: str) -> None:
    print()
    _print_row(*titles)
    _print_row(*["---"] * len(titles))


def _print_kernels(bench: Bench, works: Iterable[Work]) -> None:
    _print_head("Call", "Compiles in, s", "Kernel", "Registers", "Stack bytes", "Bytes in", "Bytes out", "Instructions")
    for label, call, elements in works:
        for position, launch in enumerate(bench.first_call(label, call)):
            of_call = ("", "") if position else (label, f"{bench.compile_seconds[label]:.2f}")
            resources, totals = launch.kernel.resources, (launch.loads.bytes, launch.stores.bytes, launch.instructions)
            each = [f"{total / elements:.4g}" for total in totals]
            _print_row(*of_call, launch.name, resources.registers, resources.stack_bytes, *each)


def _slowest_to_compile(bench: Bench) -> Target:
    label, seconds = max(bench.compile_seconds.items(), key=lambda pair: pair[1])
    wanted, found = f"compiles in under {_MOST_SECONDS_TO_COMPILE} s", f"{seconds:.2f} s, for {label}"
    return Target("The slowest first call above", wanted, found, seconds < _MOST_SECONDS_TO_COMPILE)


def report(names: Sequence[str]) -> None:
    """With `names`, it lists only the kernels of the calls whose labels begin with one of those words."""
    bench = Bench()
    print(f"A simulated H100, CuPy {bench.cupy.__version__}. Nothing here ran on a GPU.")
    print("Bytes and PTX instructions are for each element. Registers and stack are ptxas's. Times are CPU times.")
    works = (work for group in _GROUPS for work in group.works(bench))
    _print_kernels(bench, (work for work in works if not names or work.label.split()[0] in names))
    targets = [target for group in _GROUPS for target in group.targets(bench)]
    _print_head("Measure", "Target", "Found", "Met")
    for target in [*targets, *([_slowest_to_compile(bench)] if bench.compile_seconds else [])]:
        _print_row(target.what, target.wanted, target.found, "yes" if target.is_met else "**no**")
