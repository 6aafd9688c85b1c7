from collections.abc import Mapping, Sequence

from fastmath._executor.computation import Computation
from fastmath._executor.plans import Plan

def are_separate(a: object, b: object) -> bool: ...

class Launch:
    def __init__(
        self,
        computation: Computation,
        inputs: Mapping[int, int],
        outputs: Sequence[int],
        copiers: list[Plan],
        later_reads: list[tuple[int, int]],
        temporaries: Sequence[int],
        reusable: Sequence[int],
        views: Sequence[int],
        argument_count: int,
        operation_count: int,
    ) -> None: ...
