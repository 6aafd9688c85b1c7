"""Launches that are gathered and then run together: row by row for speed, or in turn with nothing between them."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t

from fastmath._core.settings cimport Settings
from fastmath._executor.fastmath_core cimport Passes, run_together, run_whole
from fastmath._executor.operands cimport PyArray_Pack, Shape, broadcast, new_array
from fastmath._executor.plans cimport CpuPlan, Manner, are_all_new

from time import perf_counter

cnp.import_array()

#: The passes over fewer elements find them in cache anyway.
LEAST_SIZE = 1 << 18


cdef class Batch:
    """Runs consecutive launches that reduce only along their last axes, row by row.

    A launch fills in its outputs at once, but they hold nothing until `flush`. No output may overlap an input.
    """

    cdef Settings settings
    cdef Passes passes
    cdef Shape shape
    #: How many axes number the rows.
    cdef int leading
    cdef bint is_interruptible
    #: The plans, the arrays that they need, and the results whose axes no longer line up with the rows.
    cdef list plans, arrays, misaligned

    def __init__(self, Settings settings):
        self.settings, self.plans, self.arrays, self.misaligned = settings, [], [], []

    def launch(self, CpuPlan plan, list inputs, list outputs):
        cdef Shape shape
        cdef int leading = 0
        broadcast(&shape, inputs, outputs, None)
        while leading < shape.dimensions and not plan.folds(leading):
            leading += 1
        if self.plans and not self.is_continued(&shape, min(leading, self.leading), inputs):
            self.flush()
        if not self.plans:
            if not (0 < leading < shape.dimensions and shape.count >= LEAST_SIZE and has_whole_rows(inputs, leading)):
                return plan.launch(inputs, outputs, self.settings)
            self.shape, self.leading, self.is_interruptible = shape, leading, True
        self.is_interruptible &= are_all_new(outputs)
        self.leading = min(leading, self.leading)
        self.arrays += defer(&self.passes, plan, inputs, outputs, self.settings)
        self.plans.append(plan)
        self.misaligned += outputs if plan.drops_axes else []

    cdef bint is_continued(self, const Shape* shape, int leading, list inputs) except -1:
        cdef int axis
        if leading == 0 or shape.count == 0 or shape.dimensions != self.shape.dimensions:
            return False
        for axis in range(leading):
            if shape.lengths[axis] != self.shape.lengths[axis]:
                return False
        return not any([x is result for x in inputs for result in self.misaligned])

    def flush(self):
        cdef size_t i
        if not self.plans:
            return
        try:
            start = perf_counter()
            run_together(self.passes, self.leading, self.settings.thread_limit, self.is_interruptible)
            share = (perf_counter() - start) / len(self.plans)
            for i in range(self.passes.size()):
                (<CpuPlan>self.plans[i]).seconds_used += share
                (<CpuPlan>self.plans[i]).report_all(self.passes[i].step_errors.data(), self.passes[i].errors)
        finally:
            self.passes.clear()
            self.plans, self.arrays, self.misaligned = [], [], []


cdef class Writes:
    """Several writes to the caller's arrays, between which no Python runs, and so no signal handler.

    `flush` makes them in turn, and only then reports their errors. None may read what an earlier one writes, but for
    the `out` that it adds to.
    """

    cdef Settings settings
    cdef Passes passes
    cdef list steps, arrays

    def __init__(self, Settings settings):
        self.settings, self.steps, self.arrays = settings, [], []

    def launch(self, plan, list inputs, list outputs):
        if isinstance(plan, CpuPlan):
            self.arrays += defer(&self.passes, plan, inputs, outputs, self.settings)
            self.steps.append(plan)
        else:
            plan.launch(inputs, outputs, self.settings)  # a GPU's only joins a queue

    def call(self, function):
        """Adds a write that this function makes. It takes no argument, and should run no Python."""
        self.steps.append(function)

    def flush(self):
        cdef size_t i = 0
        for step in self.steps:
            if isinstance(step, CpuPlan):
                run_whole(self.passes[i], self.settings.thread_limit)
                i += 1
            else:
                step()
        for i, plan in enumerate([step for step in self.steps if isinstance(step, CpuPlan)]):
            (<CpuPlan>plan).report_all(self.passes[i].step_errors.data(), self.passes[i].errors)


cdef list defer(Passes* passes, CpuPlan plan, list inputs, list outputs, Settings settings):
    """Adds a launch to the passes, and returns the arrays that it needs."""
    inputs = [x if cnp.PyArray_Check(x) else packed(x, dtype) for x, dtype in zip(inputs, plan.input_dtypes)]
    plan.launch_into(Manner(passes, False), inputs, outputs, settings, True, cnp.NPY_KEEPORDER)
    return inputs + outputs


cdef bint has_whole_rows(list inputs, int leading) except -1:
    """Whether a row of the largest lies together in memory."""
    largest = max([x for x in inputs if cnp.PyArray_Check(x)], key=size_of)
    strides = [(axis < leading, abs(largest.strides[axis])) for axis in range(largest.ndim) if largest.shape[axis] > 1]
    cdef ptrdiff_t in_row = max([stride for is_leading, stride in strides if not is_leading], default=0)
    return all([stride >= in_row for is_leading, stride in strides if is_leading])


def size_of(x):
    return x.size


cdef cnp.ndarray packed(scalar, dtype):
    cdef cnp.ndarray array = new_array(dtype, 0, NULL)
    PyArray_Pack(<cnp.dtype>dtype, cnp.PyArray_DATA(array), scalar)
    return array
