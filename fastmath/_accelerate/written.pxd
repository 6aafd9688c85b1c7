from cpython.ref cimport PyObject
from libcpp cimport bool as cpp_bool


cdef extern from "_accelerate/written.hpp" namespace "fastmath::written":
    cdef enum Operator:
        MULTIPLY "fastmath::written::multiply"
        DIVIDE "fastmath::written::divide"
        POWER "fastmath::written::power"

    object by_python(Operator, bint in_place, object, object)
    PyObject* by_python_unchecked "fastmath::written::by_python"(Operator, bint in_place, PyObject*, PyObject*)

ctypedef PyObject* (*OnArrays)(Operator, cpp_bool, PyObject*, PyObject*) noexcept
ctypedef PyObject* (*NamesakeOf)(PyObject*) noexcept
ctypedef PyObject* (*ItemOf)(PyObject*, PyObject*) noexcept
ctypedef int (*SetItemOf)(PyObject*, PyObject*, PyObject*) noexcept


cdef void serve_arrays(
    array_type, OnArrays operate, NamesakeOf find, NamesakeOf draw, ItemOf read, SetItemOf write
) noexcept
cdef PyObject* raise_as_callers(error) noexcept
