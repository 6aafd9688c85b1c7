"""Casts between any two of NumPy's numeric dtypes, and byte swaps."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from fastmath._backends.loop cimport LoopFunction, Tile, clear_hardware_errors, hardware_errors

from fastmath._backends import Loop

ctypedef fused source_type:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double

ctypedef fused target_type:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    long double


# A complex number is two parts of kind "f".
cdef struct Element:
    char kind
    int size
    int parts


cdef struct Conversion:
    Element source
    Element target


cdef void convert(source_type* source, target_type* target, const Tile* tile) noexcept nogil:
    cdef const Conversion* types = <const Conversion*>tile.context
    cdef Py_ssize_t i
    cdef target_type value
    if types.source.parts == types.target.parts and types.source.kind != b"b" and types.target.kind != b"b":
        for i in range(tile.count * types.source.parts):
            target[i] = <target_type>source[i]
        return
    for i in range(tile.count):
        if types.source.kind == b"b" or types.target.kind == b"b":
            value = source[i] != 0
        else:
            value = <target_type>source[i]
        target[i * types.target.parts] = value
        if types.target.parts == 2:
            target[2 * i + 1] = 0


cdef void convert_from(source_type* source, const Tile* tile) noexcept nogil:
    cdef char kind = (<const Conversion*>tile.context).target.kind
    cdef int size = (<const Conversion*>tile.context).target.size
    if kind == b"f" and size == 4:
        convert(source, <float*>tile.outputs[0], tile)
    elif kind == b"f" and size == 8:
        convert(source, <double*>tile.outputs[0], tile)
    elif kind == b"f":
        convert(source, <long double*>tile.outputs[0], tile)
    elif kind == b"i" and size == 1:
        convert(source, <int8_t*>tile.outputs[0], tile)
    elif kind == b"i" and size == 2:
        convert(source, <int16_t*>tile.outputs[0], tile)
    elif kind == b"i" and size == 4:
        convert(source, <int32_t*>tile.outputs[0], tile)
    elif kind == b"i" and size == 8:
        convert(source, <int64_t*>tile.outputs[0], tile)
    elif size == 1:
        convert(source, <uint8_t*>tile.outputs[0], tile)
    elif size == 2:
        convert(source, <uint16_t*>tile.outputs[0], tile)
    elif size == 4:
        convert(source, <uint32_t*>tile.outputs[0], tile)
    else:
        convert(source, <uint64_t*>tile.outputs[0], tile)


cdef int cast(const Tile* tile) noexcept nogil:
    cdef char kind = (<const Conversion*>tile.context).source.kind
    cdef int size = (<const Conversion*>tile.context).source.size
    clear_hardware_errors()
    if kind == b"f" and size == 4:
        convert_from(<float*>tile.inputs[0], tile)
    elif kind == b"f" and size == 8:
        convert_from(<double*>tile.inputs[0], tile)
    elif kind == b"f":
        convert_from(<long double*>tile.inputs[0], tile)
    elif kind == b"i" and size == 1:
        convert_from(<int8_t*>tile.inputs[0], tile)
    elif kind == b"i" and size == 2:
        convert_from(<int16_t*>tile.inputs[0], tile)
    elif kind == b"i" and size == 4:
        convert_from(<int32_t*>tile.inputs[0], tile)
    elif kind == b"i" and size == 8:
        convert_from(<int64_t*>tile.inputs[0], tile)
    elif size == 1:
        convert_from(<uint8_t*>tile.inputs[0], tile)
    elif size == 2:
        convert_from(<uint16_t*>tile.inputs[0], tile)
    elif size == 4:
        convert_from(<uint32_t*>tile.inputs[0], tile)
    else:
        convert_from(<uint64_t*>tile.inputs[0], tile)
    return hardware_errors()


cdef int swap_bytes(const Tile* tile) noexcept nogil:
    cdef const Conversion* types = <const Conversion*>tile.context
    cdef Py_ssize_t i, j, size = types.source.size
    cdef const char* source = tile.inputs[0]
    cdef char* target = tile.outputs[0]
    cdef char low
    for i in range(tile.count * types.source.parts):
        for j in range(size // 2):
            low = source[i * size + j]
            target[i * size + j] = source[i * size + size - 1 - j]
            target[i * size + size - 1 - j] = low
    return 0


cdef Element element_of(dtype):
    cdef int parts = 2 if dtype.kind == "c" else 1
    return Element(ord("f" if parts == 2 else dtype.kind), dtype.itemsize // parts, parts)


cdef class Context:
    cdef Conversion types


cdef object make_loop(LoopFunction function, source, target):
    cdef Context context = Context()
    context.types.source = element_of(source)
    context.types.target = element_of(target)
    return Loop(<size_t>function, <size_t>&context.types, cost=4, owner=context)


def cast_loop(source, target):
    """Neither may be a half, and a complex source needs a complex target."""
    return make_loop(cast, source, target)


def swap_loop(dtype):
    return make_loop(swap_bytes, dtype, dtype)
