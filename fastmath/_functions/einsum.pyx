"""The `einsum` of accelerated and fused code. NumPy's serves each call that `_ops/einsum.py` cannot build."""

cimport numpy as cnp
from cpython.ref cimport PyObject
from libcpp.vector cimport vector

from fastmath._core.cache cimport Cache
from fastmath._core.settings cimport Settings, current
from fastmath._core.tasks cimport Function
from fastmath._executor.computation cimport Computation

from fastmath._core.errors import Unsupported
from fastmath._core.interruptions import reraise_interruption
from fastmath._core.own_numpy import np
from fastmath._functions import provide
from fastmath._graph.graph import Graph
from fastmath._graph.promotion import kind_of
from fastmath._ops.einsum import of_nodes

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

ctypedef PyObject* Reference

cdef enum:
    COMPUTATIONS_KEPT = 128

#: Each is a computation, or False.
cdef Cache known = Cache(COMPUTATIONS_KEPT)
cdef object NUMPYS = np.einsum


cdef object computation_for(str subscripts, list operands):
    graph = Graph()
    try:
        result = of_nodes(graph, subscripts, [graph.input(kind_of(x), x.ndim) for x in operands])
    except Unsupported:
        return False
    return Computation(graph, [result], is_tuple=False, broadcasts_to_out=False)


cdef object exactly(PyObject** arguments, Py_ssize_t count):
    """The result, or None."""
    cdef Settings settings = current()
    cdef Py_ssize_t i
    cdef list key = [<object>arguments[0], settings.plan_key]
    for i in range(1, count):
        x = <object>arguments[i]
        if not (cnp.PyArray_CheckExact(x) and cnp.PyArray_ISNUMBER(x) and cnp.PyArray_SIZE(x)):
            return None
        key.append(cnp.PyArray_TYPE(x) << 8 | cnp.PyArray_NDIM(x) << 1 | cnp.PyArray_ISNOTSWAPPED(x))
    if (found := known.get(tuple(key))) is None:
        found = known.put(tuple(key), computation_for(key[0], [<object>arguments[i] for i in range(1, count)]))
    try:
        return None if found is False else (<Computation>found).call(arguments + 1, count - 1, settings)
    except ValueError as error:  # the lengths do not fit
        reraise_interruption(error)
        return None


cdef object vectorcall(Einsum function, PyObject** arguments, size_t flagged_count, PyObject* names):
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    cdef bint is_plain = names == NULL or (<tuple>names == ("optimize",) and <object>arguments[count] is False)
    result = exactly(arguments, count) if is_plain and count > 1 and type(<object>arguments[0]) is str else None
    return PyObject_Vectorcall(NUMPYS, arguments, flagged_count, names) if result is None else result


cdef class Einsum(Function):
    def __init__(self):
        self.take_vectorcalls(<void*>vectorcall, False)

    def __call__(self, /, *arguments, **named):
        cdef tuple given = (*arguments, *named.values()), names = tuple(named)
        cdef vector[Reference] addresses
        for x in given:
            addresses.push_back(<PyObject*>x)
        return vectorcall(self, addresses.data(), len(arguments), <PyObject*>names if names else <PyObject*>NULL)


provide("einsum", Einsum())
