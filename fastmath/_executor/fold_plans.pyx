"""The CPU's plan of a graph that ends in a reduction or a scan."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t

from fastmath._backends.loop cimport max_loop_outputs
from fastmath._core.errors cimport report
from fastmath._core.settings cimport Settings
from fastmath._executor.fastmath_core cimport Fold, Folding, Operands, SmallArray, max_dimensions, max_terms
from fastmath._executor.operands cimport Address, Scalar, Shape, allocate, broadcast, describe
from fastmath._executor.plans cimport CpuPlan

from fastmath._backends import simd

cnp.import_array()


cdef class FoldPlan(CpuPlan):
    """Its outputs are always new arrays. A tally is not launched: it has `table_shape` and `tally`."""

    cdef Folding folding
    cdef object detail, term_dtype
    cdef tuple error_state
    cdef bint keeps_dimensions
    #: A bit for each axis that is folded.
    cdef unsigned long long axes

    def __init__(self, graph, explanation, program, reports, loops, terms):
        """`terms` are their values in the program."""
        CpuPlan.__init__(self, graph, explanation, program, "reduce", reports)
        if len(terms) > max_terms or len(self.output_dtypes) > max_loop_outputs:
            raise ValueError(f"a fold has at most {max_terms} terms and {max_loop_outputs} results")
        self.detail, self.term_dtype = graph.folding, graph.elements[0].dtype
        self.error_state, self.keeps_dimensions = self.detail.error_state, self.detail.keepdims
        self.axes = sum([2**axis for axis in self.detail.axes((1,) * max_dimensions)])
        self.folding.fold, self.folding.scans = <const Fold*><size_t>loops.address, graph.outputs[0].form == "scan"
        self.folding.term_count, self.folding.result_count = len(terms), len(self.output_dtypes)
        for i, value in enumerate(terms):
            self.folding.terms[i] = value
        for i, dtype in enumerate(self.output_dtypes):
            self.folding.result_sizes[i] = dtype.itemsize

    cpdef launch(self, list inputs, list outputs, Settings settings, where=True, int order=cnp.NPY_KEEPORDER):
        cdef Shape shape, of_results
        cdef int axis
        broadcast(&shape, inputs, [], None)
        if self.folding.scans:
            allocate(inputs, outputs, None, self.output_dtypes, cnp.NPY_KEEPORDER, &shape)
        elif shape.count == 0:
            lengths = tuple([shape.lengths[axis] for axis in range(shape.dimensions)])
            outputs[:] = [self.detail.of_nothing(lengths, self.term_dtype) for _ in outputs]
        else:
            of_results.dimensions, of_results.count = 0, 1
            for axis in range(shape.dimensions):
                if self.keeps_dimensions or not self.folds(axis):
                    of_results.lengths[of_results.dimensions] = 1 if self.folds(axis) else shape.lengths[axis]
                    of_results.count *= of_results.lengths[of_results.dimensions]
                    of_results.dimensions += 1
            allocate([], outputs, None, self.output_dtypes, cnp.NPY_KEEPORDER, &of_results)
        self.run(&self.folding, inputs, outputs, &shape, settings)

    def table_shape(self, slots, term_count):
        return simd.table_shape(self.detail.row, slots, term_count)

    def tally(self, list inputs, cnp.ndarray parameters, cnp.ndarray table, Settings settings):
        """Adds to the totals in `table`, which is contiguous and of `table_shape`."""
        cdef Shape shape
        cdef Folding folding = self.folding
        folding.parameters, folding.table_size = cnp.PyArray_DATA(parameters), cnp.PyArray_NBYTES(table)
        broadcast(&shape, inputs, [], None)
        self.run(&folding, inputs, [table], &shape, settings)

    cdef bint folds(self, int axis) noexcept:
        return self.axes >> axis & 1

    cdef int run(
        self, const Folding* folding, list inputs, list results, const Shape* shape, Settings settings
    ) except -1:
        cdef SmallArray[Scalar] room_for_scalars
        cdef SmallArray[Address] room_for_data
        cdef SmallArray[ptrdiff_t] room_for_strides
        cdef Py_ssize_t i, index = len(inputs) + len(results)
        cdef int dimensions = shape.dimensions
        if shape.count == 0:
            return 0
        cdef char** data = room_for_data.reserve(index + 1)
        cdef ptrdiff_t* strides = room_for_strides.reserve((index + 1) * dimensions)
        cdef list described = inputs + results if folding.scans else inputs
        describe(described, self.input_dtypes, shape, data, strides, room_for_scalars.reserve(len(inputs)))
        for i in range(len(described), index):
            data[i] = cnp.PyArray_BYTES(<cnp.ndarray>results[i - len(inputs)])
            self.pack(&strides[i * dimensions], shape, False, folding.result_sizes[i - len(inputs)])
        data[index] = data[index - 1]
        self.pack(&strides[index * dimensions], shape, True, 1)

        cdef Operands operands
        operands.data, operands.strides = data, strides
        operands.dimensions, operands.shape = dimensions, <const ptrdiff_t*>shape.lengths
        return report(self.name, self.execute(operands, shape.count, settings, folding), self.error_state)

    cdef void pack(self, ptrdiff_t* strides, const Shape* shape, bint folded, ptrdiff_t stride) noexcept:
        """C order over the axes that are folded, or over the others."""
        cdef int axis
        for axis in reversed(range(shape.dimensions)):
            strides[axis] = stride if self.folds(axis) == folded else 0
            stride *= shape.lengths[axis] if self.folds(axis) == folded else 1
