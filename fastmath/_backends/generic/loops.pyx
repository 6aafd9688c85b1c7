"""Loops for every numeric dtype, on any CPU."""

cimport numpy as cnp
from libc.math cimport fabs
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from fastmath._backends.loop cimport (
    LoopFunction,
    Tile,
    clear_hardware_errors,
    hardware_errors,
    max_element_size,
    max_loop_inputs,
    max_loop_outputs,
)
from fastmath._backends.views cimport (
    double_view,
    float_view,
    long_double_view,
    uint8_view,
    uint16_view,
    uint32_view,
    uint64_view,
)

from fastmath._backends import Loop

cnp.import_array()

cdef extern from "numpy/ufuncobject.h":
    ctypedef void (*InnerLoop "PyUFuncGenericFunction")(
        char**, const cnp.npy_intp*, const cnp.npy_intp*, void*
    ) noexcept nogil

    ctypedef struct PyUFuncObject:
        int nargs
        int ntypes
        InnerLoop* functions
        void** data
        const char* types

cdef extern from * nogil:
    """
    // Copies of `accumulate` for wider vectors. An addition gives the same bits on all of them.
    static int fastmath_accumulate(const fastmath::Tile*);
    #if defined(__x86_64__)
    #define FASTMATH_FOR(isa) __attribute__((target(isa), flatten))
    #else
    #define FASTMATH_FOR(isa)
    #endif
    FASTMATH_FOR("avx2") static int accumulate_with_avx2(const fastmath::Tile* tile) {
      return fastmath_accumulate(tile);
    }
    FASTMATH_FOR("avx512f") static int accumulate_with_avx512(const fastmath::Tile* tile) {
      return fastmath_accumulate(tile);
    }
    """
    int accumulate_with_avx2(const Tile*) noexcept
    int accumulate_with_avx512(const Tile*) noexcept

# Signed integers add as unsigned ones do, and complex numbers as pairs of their parts.
ctypedef fused summand:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double

#: For the address of each loop that `patch_numpy` has put into a ufunc, that of the loop which it replaced.
replaced = {}


cdef struct Details:
    InnerLoop inner_loop
    void* inner_data
    int input_count
    int output_count
    cnp.npy_intp sizes[max_loop_inputs + max_loop_outputs]
    int type_number
    int parts
    char constant[max_element_size]
    LoopFunction kernel


cdef class Context:
    """What a loop needs beside its tile."""

    cdef Details details

    cdef loop(self, LoopFunction function, int cost):
        return Loop(<size_t>function, <size_t>&self.details, cost=cost, owner=self)


cdef void add(summand[::1] total, summand[::1] term, summand[::1] out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(out.shape[0]):
        out[i] = total[i] + term[i]


cdef int accumulate "fastmath_accumulate"(const Tile* tile) noexcept nogil:
    cdef const Details* details = <const Details*>tile.context
    cdef const char* a = tile.inputs[0]
    cdef const char* b = tile.inputs[1]
    cdef char* out = tile.outputs[0]
    cdef int number = details.type_number
    cdef Py_ssize_t i, size = details.sizes[0], n = tile.count * details.parts
    clear_hardware_errors()
    if number == cnp.NPY_BOOL:
        for i in range(n):
            out[i] = (a[i] | b[i]) != 0
    elif number == cnp.NPY_FLOAT or number == cnp.NPY_CFLOAT:
        add(float_view(a, n), float_view(b, n), float_view(out, n))
    elif number == cnp.NPY_DOUBLE or number == cnp.NPY_CDOUBLE:
        add(double_view(a, n), double_view(b, n), double_view(out, n))
    elif number == cnp.NPY_LONGDOUBLE or number == cnp.NPY_CLONGDOUBLE:
        add(long_double_view(a, n), long_double_view(b, n), long_double_view(out, n))
    elif size == 1:
        add(uint8_view(a, n), uint8_view(b, n), uint8_view(out, n))
    elif size == 2:
        add(uint16_view(a, n), uint16_view(b, n), uint16_view(out, n))
    elif size == 4:
        add(uint32_view(a, n), uint32_view(b, n), uint32_view(out, n))
    else:
        add(uint64_view(a, n), uint64_view(b, n), uint64_view(out, n))
    return hardware_errors()


cdef int write_constant(const Tile* tile) noexcept nogil:
    cdef const Details* details = <const Details*>tile.context
    memcpy(tile.outputs[0], details.constant, details.sizes[0])
    return 0


cdef int copy(const Tile* tile) noexcept nogil:
    memmove(tile.outputs[0], tile.inputs[0], tile.count * (<const Details*>tile.context).sizes[0])
    return 0


cdef int call_inner_loop(const Tile* tile) noexcept nogil:
    cdef const Details* details = <const Details*>tile.context
    cdef char* operands[max_loop_inputs + max_loop_outputs]
    cdef cnp.npy_intp count = tile.count
    cdef int i
    for i in range(details.input_count):
        operands[i] = <char*>tile.inputs[i]
    for i in range(details.output_count):
        operands[details.input_count + i] = tile.outputs[i]
    clear_hardware_errors()
    details.inner_loop(operands, &count, details.sizes, details.inner_data)
    return hardware_errors()


cdef bint is_our_exponent(const char* b, Py_ssize_t size) noexcept nogil:
    cdef double re = (<const float*>b)[0] if size == 8 else (<const double*>b)[0]
    cdef double im = (<const float*>b)[1] if size == 8 else (<const double*>b)[1]
    return im == 0 and fabs(re) < 100 and (re == 0.5 or re == <int>re)


cdef int complex_power(const Tile* tile) noexcept nogil:
    """Each run of exponents goes to our kernel or to NumPy's loop."""
    cdef const Details* details = <const Details*>tile.context
    cdef Py_ssize_t i, end, start = 0, size = details.sizes[0]
    cdef cnp.npy_intp count
    cdef cnp.npy_intp[3] steps = [0 if tile.uniform & 1 else size, 0 if tile.uniform & 2 else size, size]
    cdef char* operands[3]
    cdef Tile run = tile[0]
    cdef int errors = 0
    while start < tile.count:
        is_ours = is_our_exponent(tile.inputs[1] + start * steps[1], size)
        end = start + 1 if steps[1] else tile.count
        while end < tile.count and is_our_exponent(tile.inputs[1] + end * size, size) == is_ours:
            end += 1
        for i in range(2):
            run.inputs[i] = operands[i] = <char*>tile.inputs[i] + start * steps[i]
        run.outputs[0] = operands[2] = tile.outputs[0] + start * size
        run.count = count = end - start
        if is_ours:
            errors |= details.kernel(&run)
        else:
            clear_hardware_errors()
            details.inner_loop(operands, &count, steps, details.inner_data)
            errors |= hardware_errors()
        start = end
    return errors


def complex_power_loop(ours, numpys):
    """Small whole exponents and 1/2 are ours, and the others NumPy's."""
    cdef Context context = numpys.owner
    context.details.kernel = <LoopFunction><size_t>ours.address
    return context.loop(complex_power, ours.cost)._replace(takes_uniform=True)


def accumulate_loop(cnp.dtype dtype, str isa):
    cdef Context context = Context()
    context.details.type_number = dtype.type_num
    context.details.sizes[0] = dtype.itemsize
    context.details.parts = 2 if cnp.PyTypeNum_ISCOMPLEX(dtype.type_num) else 1
    if isa == "avx512":
        return context.loop(accumulate_with_avx512, 1)
    return context.loop(accumulate_with_avx2 if isa == "avx2" else accumulate, 1)


def constant_loop(bytes value):
    """Has no inputs, so the executor asks it for one element that stands for all."""
    cdef Context context = Context()
    if len(value) > max_element_size:
        raise ValueError(f"an element has at most {max_element_size} bytes")
    context.details.sizes[0] = len(value)
    memcpy(context.details.constant, <const char*>value, context.details.sizes[0])
    return context.loop(write_constant, 0)


def copy_loop(int size):
    cdef Context context = Context()
    context.details.sizes[0] = size
    return context.loop(copy, 1)


def numpy_loop(ufunc, dtypes, int cost):
    """The arithmetic of a ufunc's own inner loop for exactly these dtypes, or None if it has no such loop."""
    cdef PyUFuncObject* table = <PyUFuncObject*><void*>ufunc
    cdef Context context = Context()
    cdef int row, i
    cdef bytes wanted = bytes([dtype.num for dtype in dtypes])
    if ufunc.nin > max_loop_inputs or ufunc.nout > max_loop_outputs:
        return None
    for row in range(table.ntypes):
        if table.types[row * table.nargs:(row + 1) * table.nargs] == wanted and table.functions[row] != NULL:
            address = <size_t>table.functions[row]
            context.details.inner_loop = <InnerLoop><size_t>replaced.get(address, address)
            context.details.inner_data = table.data[row] if table.data != NULL else NULL
            context.details.input_count, context.details.output_count = ufunc.nin, ufunc.nout
            for i in range(table.nargs):
                context.details.sizes[i] = dtypes[i].itemsize
            return context.loop(call_inner_loop, cost)._replace(output_count=ufunc.nout)
    return None
