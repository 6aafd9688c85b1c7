from libc.stddef cimport ptrdiff_t
from libcpp cimport bool as cpp_bool


cdef extern from "_runtime/loop.hpp" namespace "fastmath" nogil:
    enum:
        max_loop_inputs
        max_loop_outputs
        max_element_size
        screen_stride

    cdef struct Tile:
        const char* inputs[max_loop_inputs]
        char* outputs[max_loop_outputs]
        ptrdiff_t count
        unsigned uniform
        cpp_bool stream
        const void* context

    ctypedef int (*LoopFunction "fastmath::Loop")(const Tile*) noexcept nogil

    void clear_hardware_errors()
    int hardware_errors()
