"""The CPU's plan of a graph that ends in a reduction or a scan."""

cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stddef cimport ptrdiff_t

from fastmath._backends.loop cimport max_loop_outputs
from fastmath._core.errors cimport report
from fastmath._core.settings cimport Settings
from fastmath._executor.fastmath_core cimport (
    Fold,
    Folding,
    Operands,
    SmallArray,
    States,
    fold_short_row,
    had_too_few,
    longest_short_row,
    longest_short_scan,
    max_dimensions,
    max_terms,
)
from fastmath._executor.operands cimport Address, Scalar, Shape, allocate, broadcast, describe, new_array
from fastmath._executor.plans cimport CpuPlan, Manner, at_once

from fastmath._backends import simd
from fastmath._core.own_numpy import np

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void*, cnp.dtype, PyObject*)

cdef enum:
    DIVIDE_BY_ZERO = 1
    INVALID = 8
    SMALL = 1 << 14  # elements, whose results are too small for the buffer pool


cdef class FoldPlan(CpuPlan):
    """An output that is given must have the result's shape and dtype, and overlap no input.

    A tally is not launched: it has `table_shape` and `tally`.
    """

    cdef Folding folding
    #: Its `Folding` in the graph.
    cdef object asked, term_dtype
    cdef tuple error_state
    cdef bint is_reversed, has_one_operand, has_short_way

    def __init__(self, graph, explanation, program, reports, loops, terms):
        """`terms` are their values in the program."""
        scans = graph.scans
        CpuPlan.__init__(self, graph, explanation, program, "accumulate" if scans else "reduce", reports)
        if len(terms) > max_terms or len(self.output_dtypes) > max_loop_outputs:
            raise ValueError(f"a fold has at most {max_terms} terms and {max_loop_outputs} results")
        self.asked, self.term_dtype = graph.folding, graph.elements[0].dtype
        self.error_state, self.is_reversed = self.asked.error_state, self.asked.is_reversed
        self.drops_axes = not self.asked.keepdims
        self.folded_axes = sum([2**axis for axis in self.asked.axes((1,) * max_dimensions)])
        self.folding.fold, self.folding.scans = <const Fold*><size_t>loops.address, scans
        self.folding.options = self.asked.options(scans)
        self.folding.term_count, self.folding.result_count = len(terms), len(self.output_dtypes)
        for i, value in enumerate(terms):
            self.folding.terms[i] = value
        for i, dtype in enumerate(self.output_dtypes):
            self.folding.result_sizes[i] = dtype.itemsize
        self.has_one_operand = len(self.input_dtypes) == len(self.output_dtypes) == 1
        is_bare = self.has_one_operand and self.program.steps.steps.empty()
        self.has_short_way = is_bare and not self.is_reversed and (scans or self.drops_axes)

    cdef object launch_short(self, PyObject** inputs, object out, Settings settings):
        """For a few terms in C order, along all their axes."""
        if not (self.has_short_way and out is None and cnp.PyArray_CheckExact(<object>inputs[0])):
            return None
        cdef cnp.ndarray y, x = <cnp.ndarray>inputs[0]
        cdef ptrdiff_t count = cnp.PyArray_SIZE(x)
        cdef Scalar scalar
        cdef int axis
        cdef ptrdiff_t longest = longest_short_scan if self.folding.scans else longest_short_row
        if not (0 < count <= longest and cnp.PyArray_ISCARRAY_RO(x) and cnp.PyArray_NDIM(x)):
            return None
        for axis in range(cnp.PyArray_NDIM(x)):
            if not self.folds(axis):
                return None
        if self.folding.scans:
            y = new_array(self.output_dtypes[0], cnp.PyArray_NDIM(x), cnp.PyArray_DIMS(x))
            return y if fold_short_row(self.folding, cnp.PyArray_BYTES(x), count, cnp.PyArray_BYTES(y)) else None
        if fold_short_row(self.folding, cnp.PyArray_BYTES(x), count, <char*>&scalar):
            return PyArray_Scalar(&scalar, self.output_dtypes[0], NULL)
        return None

    cdef object launch_small(self, PyObject** inputs, Settings settings):
        """For one array, if the result of its reduction has too few axes for a layout to choose."""
        cdef Shape shape, kept
        if not (self.has_one_operand and cnp.PyArray_CheckExact(<object>inputs[0])) or self.folding.scans:
            return None
        cdef cnp.ndarray x = <cnp.ndarray>inputs[0]
        cdef list arrays = [x]
        broadcast(&shape, arrays, [], None)
        self.find_kept(&shape, &kept)
        if not 0 < shape.count <= SMALL or (kept.dimensions > 1 and not cnp.PyArray_IS_C_CONTIGUOUS(x)):
            return None
        y = new_array(self.output_dtypes[0], kept.dimensions, kept.lengths)
        self.run(at_once(True), &self.folding, arrays, [y], &shape, settings)
        return y

    cdef int launch_into(self, Manner manner, list inputs, list outputs, Settings settings, where, int order) except -1:
        cdef Shape shape
        broadcast(&shape, inputs, [], None)
        if self.folding.scans:
            allocate(inputs, outputs, None, self.output_dtypes, cnp.NPY_KEEPORDER, &shape)
        elif shape.count == 0:
            lengths = tuple([shape.lengths[axis] for axis in range(shape.dimensions)])
            outputs[:] = [self.asked.of_nothing(lengths, self.term_dtype, dtype) for dtype in self.output_dtypes]
        else:
            self.allocate_results(inputs, outputs, self.output_dtypes, &shape)
        return self.run(manner, &self.folding, inputs, outputs, &shape, settings)

    cdef inline void find_kept(self, const Shape* shape, Shape* kept) noexcept:
        """The shape of a reduction's result."""
        cdef int axis
        kept.dimensions, kept.count = 0, 1
        for axis in range(shape.dimensions):
            if not (self.drops_axes and self.folds(axis)):
                kept.lengths[kept.dimensions] = 1 if self.folds(axis) else shape.lengths[axis]
                kept.count *= kept.lengths[kept.dimensions]
                kept.dimensions += 1

    cdef int allocate_results(self, list inputs, list outputs, tuple dtypes, const Shape* shape) except -1:
        """As in NumPy, the axes of a place are in C order, and those of any other result in the input's."""
        cdef Shape kept
        cdef int axis
        self.find_kept(shape, &kept)
        cdef list models = []
        for x in inputs if kept.dimensions > 1 and not self.folding.fold.takes_index else ():
            if cnp.PyArray_Check(x) and cnp.PyArray_NDIM(<cnp.ndarray>x) == shape.dimensions:
                if not cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>x):
                    first = 0 if self.drops_axes else slice(1)
                    x = x[tuple([first if self.folds(axis) else slice(None) for axis in range(shape.dimensions)])]
                    models.append(np.broadcast_to(x, [kept.lengths[axis] for axis in range(kept.dimensions)]))
        return allocate(models, outputs, None, dtypes, cnp.NPY_KEEPORDER, &kept)

    def exact_states(self, list inputs, Settings settings):
        """In place of each result, the exact fold's state. The states of several arrays merge by adding `words`."""
        cdef Shape shape
        cdef Folding folding = self.folding
        folding.gives_states = True
        broadcast(&shape, inputs, [], None)
        lengths = tuple([shape.lengths[axis] for axis in range(shape.dimensions)])
        dtype = [("words", np.int64, (folding.fold.exact.state_size // 8,))]
        states = np.zeros(self.asked.result_shape(lengths), dtype)
        self.run(at_once(True), &folding, inputs, [states], &shape, settings)
        return states

    def finish_exactly(self, states):
        """The results of states that `exact_states` gave."""
        cdef cnp.ndarray packed = np.require(states, requirements="CA")
        cdef cnp.ndarray results = np.empty(states.shape, self.output_dtypes[0])
        cdef const Fold* exact = self.folding.fold.exact
        cdef States each
        cdef char* result = cnp.PyArray_BYTES(results)
        cdef int errors = 0
        if cnp.PyArray_ITEMSIZE(packed) != exact.state_size:
            raise ValueError("the states are those of another fold")
        each.memory, each.count, each.parameters = cnp.PyArray_BYTES(packed), 1, &self.folding.options
        for _ in range(<Py_ssize_t>cnp.PyArray_SIZE(results)):
            errors |= exact.finish(each, &result)
            each.memory += exact.state_size
            result += self.folding.result_sizes[0]
        self.report_own(errors)
        return results

    def table_shape(self, slots, term_count):
        return simd.table_shape(self.asked.row, slots, term_count)

    def tally(self, list inputs, cnp.ndarray parameters, cnp.ndarray table, Settings settings):
        """Adds to the totals in `table`, which is contiguous and of `table_shape`."""
        cdef Shape shape
        cdef Folding folding = self.folding
        folding.parameters, folding.table_size = cnp.PyArray_DATA(parameters), cnp.PyArray_NBYTES(table)
        broadcast(&shape, inputs, [], None)
        self.run(at_once(True), &folding, inputs, [table], &shape, settings)

    cdef int report_own(self, int errors) except -1:
        cdef int line = self.asked.line
        if errors & had_too_few:
            self.asked.report_too_few()
        # With too few terms, NumPy's error is that of its last division.
        cdef int of_division = errors & (DIVIDE_BY_ZERO | (INVALID if errors & had_too_few else 0))
        is_scalar = self.asked.axis is None and self.drops_axes
        report("scalar divide" if is_scalar else "divide", of_division, self.error_state, line)
        errors &= ~(had_too_few | of_division)
        if self.asked.row.name.endswith(("var", "std")):  # these are the steps in which NumPy's meet them
            report("subtract", errors & INVALID, self.error_state, line)
            return report("square", errors & ~INVALID, self.error_state, line)
        return report(self.name, errors, self.error_state, line)

    cdef int run(
        self, Manner manner, const Folding* folding, list inputs, list results, const Shape* shape, Settings settings
    ) except -1:
        cdef SmallArray[Scalar] room_for_scalars
        cdef SmallArray[Address] room_for_data
        cdef SmallArray[ptrdiff_t] room_for_strides
        cdef Py_ssize_t i, index = len(inputs) + len(results)
        cdef int axis, of_result, dimensions = shape.dimensions
        cdef cnp.ndarray result
        if shape.count == 0:
            return 0
        cdef char** data = room_for_data.reserve(index + 1)
        cdef ptrdiff_t* strides = room_for_strides.reserve((index + 1) * dimensions)
        cdef ptrdiff_t step = 1
        cdef list described = inputs + results if folding.scans else inputs
        describe(described, self.input_dtypes, shape, data, strides, room_for_scalars.reserve(len(inputs)))
        for i in range(len(described), index):
            result, of_result = results[i - len(inputs)], 0
            data[i] = cnp.PyArray_BYTES(result)
            for axis in range(dimensions):
                strides[i * dimensions + axis] = 0 if self.folds(axis) else cnp.PyArray_STRIDES(result)[of_result]
                of_result += not (self.drops_axes and self.folds(axis))
        for axis in reversed(range(dimensions)):
            strides[index * dimensions + axis] = step if self.folds(axis) else 0
            step *= shape.lengths[axis] if self.folds(axis) else 1
            for i in range(index if self.is_reversed and self.folds(axis) else 0):
                data[i] += (shape.lengths[axis] - 1) * strides[i * dimensions + axis]
                strides[i * dimensions + axis] *= -1
        data[index] = data[index - 1]

        cdef Operands operands
        operands.data, operands.strides = data, strides
        operands.dimensions, operands.shape = dimensions, <const ptrdiff_t*>shape.lengths
        return self.execute(manner, operands, index + 1, shape.count, settings, folding)
