"""Typed-memoryview loops over MKL's vector math library, VML."""

from libc.stdint cimport INT32_MAX, int64_t

from fastmath._backends.loop cimport LoopFunction, Tile, screen_stride
from fastmath._backends.views cimport double_view, float_view

from fastmath._backends import Loop

ctypedef fused real:
    float
    double

# The count is declared as 64 bits and kept below 2^31, which is right under both of MKL's interfaces.
ctypedef void (*Unary)(int64_t, const void*, void*, int64_t) noexcept nogil
ctypedef void (*Binary)(int64_t, const void*, const void*, void*, int64_t) noexcept nogil
ctypedef int (*SetThreads)(int) noexcept nogil
ctypedef unsigned (*GetMode)() noexcept nogil
ctypedef unsigned (*SetMode)(int64_t) noexcept nogil

MKL_INT_MAX = INT32_MAX

cdef enum:
    HIGH_ACCURACY = 0x2
    IGNORE_ERRORS = 0x100
    KEEP_SUBNORMALS = 0x140000
    SUBNORMAL_BITS = 0x3C0000
    PART_BYTES = 16384  # what the screen has read is still in the L1 cache for VML


cdef struct Binding:
    void* function
    int input_count
    int element_size
    SetThreads set_local_threads
    GetMode get_mode
    SetMode set_mode
    LoopFunction screen
    LoopFunction mend


cdef struct Saved:
    int threads
    unsigned mode


cdef inline Saved enter(const Binding* vml) noexcept nogil:
    # VML runs sequentially inside our threads, and the subnormal bits of a call's mode outlive it.
    return Saved(vml.set_local_threads(1), vml.get_mode())


cdef inline void leave(const Binding* vml, Saved saved) noexcept nogil:
    vml.set_mode(saved.mode)
    vml.set_local_threads(saved.threads)


cdef inline int64_t mode_of_call(unsigned thread_mode) noexcept nogil:
    # Subnormal bits cannot be cleared once set. Where the thread has none, VML keeps subnormals unasked.
    return HIGH_ACCURACY | IGNORE_ERRORS | (KEEP_SUBNORMALS if thread_mode & SUBNORMAL_BITS else 0)


cdef void call_vml(
    const Binding* vml, real[::1] x, real[::1] y, real[::1] out, Py_ssize_t limit, int64_t mode
) noexcept nogil:
    # VML cuts a count above MKL_INT's maximum to 32 bits and reports success, so a run goes in pieces.
    cdef Py_ssize_t start = 0, count
    while start < out.shape[0]:
        count = min(out.shape[0] - start, limit)
        if vml.input_count == 1:
            (<Unary>vml.function)(count, &x[start], &out[start], mode)
        else:
            (<Binary>vml.function)(count, &x[start], &y[start], &out[start], mode)
        start += count


cdef inline void compute(
    const Binding* vml, const char* x, const char* y, char* out, Py_ssize_t n, int64_t mode
) noexcept nogil:
    if vml.element_size == 4:
        call_vml(vml, float_view(<char*>x, n), float_view(<char*>y, n), float_view(out, n), INT32_MAX, mode)
    else:
        call_vml(vml, double_view(<char*>x, n), double_view(<char*>y, n), double_view(out, n), INT32_MAX, mode)


cdef inline Tile part_of(const Tile* tile, const Binding* vml, Py_ssize_t start, Py_ssize_t most) noexcept nogil:
    cdef Tile part = tile[0]
    cdef int i
    for i in range(vml.input_count):
        part.inputs[i] += start * vml.element_size
    part.outputs[0] += start * vml.element_size
    part.count = min(tile.count - start, most)
    return part


cdef inline bint screen(const Binding* vml, Tile part, char* screened) noexcept nogil:
    part.outputs[0] = screened
    return vml.screen(&part)


cdef int run_with_rare_lanes(const Tile* tile, const Binding* vml, int64_t mode) noexcept nogil:
    cdef double storage[3 * screen_stride + 8]
    cdef char* x = <char*>((<size_t>storage + 63) & ~(<size_t>63))
    cdef char* y = x + screen_stride * vml.element_size
    cdef char* out = y + screen_stride * vml.element_size
    cdef Tile part
    cdef Py_ssize_t start = 0
    cdef int errors = 0
    while start < tile.count:
        part = part_of(tile, vml, start, screen_stride)
        if screen(vml, part, x):
            compute(vml, x, y, out, part.count, mode)
            part.inputs[vml.input_count] = out
            errors |= vml.mend(&part)
        else:
            compute(vml, part.inputs[0], part.inputs[vml.input_count - 1], part.outputs[0], part.count, mode)
        start += part.count
    return errors


cdef int run_tile(const Tile* tile) noexcept nogil:
    # VML is slow on lanes outside a function's ordinary domain, and its flags there cannot be trusted.
    # It never sees them: they get their values and errors from our kernel's cold path.
    cdef const Binding* vml = <const Binding*>tile.context
    cdef Tile part
    cdef Py_ssize_t start = 0
    cdef int errors = 0
    cdef Saved saved = enter(vml)
    cdef int64_t mode = mode_of_call(saved.mode)
    while start < tile.count:
        part = part_of(tile, vml, start, PART_BYTES // vml.element_size)
        if screen(vml, part, NULL):
            errors |= run_with_rare_lanes(&part, vml, mode)
        else:
            compute(vml, part.inputs[0], part.inputs[vml.input_count - 1], part.outputs[0], part.count, mode)
        start += part.count
    leave(vml, saved)
    return errors


cdef class Function:
    """One VML function in one precision. The arguments are addresses of MKL's entries."""

    cdef Binding binding

    def __init__(
        self, size_t function, int input_count, int element_size, size_t set_local_threads, size_t get_mode,
        size_t set_mode
    ):
        self.binding.function = <void*>function
        self.binding.input_count = input_count
        self.binding.element_size = element_size
        self.binding.set_local_threads = <SetThreads>set_local_threads
        self.binding.get_mode = <GetMode>get_mode
        self.binding.set_mode = <SetMode>set_mode

    def loop(self, size_t screen, size_t mend, int cost):
        """The executor's loop, given the addresses of the kernel's two that deal with rare lanes."""
        self.binding.screen = <LoopFunction>screen
        self.binding.mend = <LoopFunction>mend
        return Loop(<size_t>run_tile, <size_t>&self.binding, cost=cost, owner=self)

    def run(self, real[::1] out, real[::1] x, real[::1] y=None, Py_ssize_t limit=INT32_MAX):
        """VML's own results, with no lane screened. It receives no count above `limit`."""
        if sizeof(real) != self.binding.element_size:
            raise TypeError(f"this VML function takes {self.binding.element_size}-byte floats")
        if (y is None) != (self.binding.input_count == 1):
            raise TypeError(f"this VML function takes {self.binding.input_count} inputs")
        if x.shape[0] != out.shape[0] or (y is not None and y.shape[0] != out.shape[0]):
            raise ValueError("the inputs and the output differ in length")
        if not 0 < limit <= INT32_MAX:
            raise ValueError(f"limit must be from 1 to {INT32_MAX}, not {limit}")
        cdef Saved saved
        with nogil:
            saved = enter(&self.binding)
            call_vml(&self.binding, x, y, out, limit, mode_of_call(saved.mode))
            leave(&self.binding, saved)
