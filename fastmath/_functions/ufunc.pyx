"""The class of fastmath's element-wise functions.

It is not a real ufunc: one of those must mirror NumPy's whole loop table or promote wrongly, cannot
take `req`, and cannot reach the GPU.
"""

cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_CheckExact
from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.ref cimport PyObject
from libc.stdint cimport uint64_t
from libcpp.atomic cimport atomic, memory_order_release

from fastmath._core.settings cimport Settings, current
from fastmath._core.tasks cimport Function, Task
from fastmath._executor.executable cimport launch_few
from fastmath._executor.operands cimport returned
from fastmath._executor.plans cimport Plan

import sys

from fastmath._core.dtypes import is_bfloat16, is_device_array
from fastmath._core.interruptions import reraise_interruption
from fastmath._core.own_numpy import np
from fastmath._core.protocol import overrides_ufuncs
from fastmath._core.tasks import Routed, by_numpy, later
from fastmath._executor import planning
from fastmath._executor.batches import Writes
from fastmath._functions import description, fallback, function_for
from fastmath._graph import promotion
from fastmath._ops.registry import OPS
from fastmath._table import NAMED

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyVectorcall_NARGS(size_t)

ctypedef void* Address

cdef extern from "numpy/arrayobject.h":
    bint is_numpy_scalar "PyArray_CheckAnyScalarExact"(object)
    int PyArray_CastingConverter(object, cnp.NPY_CASTING*) except 0
    int PyArray_OrderConverter(object, cnp.NPY_ORDER*) except 0
    cnp.dtype PyArray_DescrFromScalar(object)

# What promotion needs to know of an operand, in six bits. Below these come NumPy's own type numbers.
cdef enum:
    BFLOAT16 = 24
    PYTHON_BOOL = 25
    PYTHON_INT = 26
    PYTHON_FLOAT = 27
    PYTHON_COMPLEX = 28
    ABSENT = 29
    FOREIGN = 30
    SWAPPED = 32
    MOST_OPERANDS = 6  # that a key has room for

cdef enum Storing:
    WRITE
    ADD
    SKIP

cdef dict REQUESTS = {"write": WRITE, "add": ADD, "null": SKIP}
cdef bint NUMPY_TAKES_ELLIPSIS = np.lib.NumpyVersion(np.__version__) >= "2.3.0"
cdef object FLOAT64 = np.float64
cdef int bfloat16_number = -1
#: CuPy's array, once one has been met.
cdef object device_type = None


cdef struct Keywords:
    Storing request
    cnp.NPY_CASTING casting
    cnp.NPY_ORDER order
    bint subok
    bint keeps_array


cdef int kind_of_dtype(cnp.dtype dtype) except -1:
    global bfloat16_number
    cdef int number = dtype.type_num
    if cnp.PyTypeNum_ISNUMBER(number):
        return number if cnp.PyArray_ISNBO(dtype.byteorder) else number | SWAPPED
    if number != bfloat16_number and is_bfloat16(dtype):
        bfloat16_number = number
    return BFLOAT16 if number == bfloat16_number and cnp.PyArray_ISNBO(dtype.byteorder) else FOREIGN


cdef int kind_of(x, bint alone) except -1:
    """A lone integer beyond int64 is not a Python scalar to NumPy."""
    cdef int overflow = 0
    if cnp.PyArray_CheckExact(x):
        return kind_of_dtype((<cnp.ndarray>x).descr)
    if PyFloat_CheckExact(x):
        return PYTHON_FLOAT
    if type(x) is FLOAT64:
        return cnp.NPY_DOUBLE
    if PyLong_CheckExact(x):
        if alone:
            PyLong_AsLongLongAndOverflow(x, &overflow)
        return FOREIGN if overflow else PYTHON_INT
    if PyComplex_CheckExact(x):
        return PYTHON_COMPLEX
    if type(x) is bool:
        return PYTHON_BOOL
    return kind_of_dtype(PyArray_DescrFromScalar(x)) if is_numpy_scalar(x) else FOREIGN


cdef bint is_array_like(kind) except -1:
    """Whether NumPy makes an array of it. It takes a type, since `isinstance` takes a tracer for a scalar."""
    return kind is list or kind is tuple or kind is range or kind is int or issubclass(kind, np.generic)


cdef bint is_on_device(x) except -1:
    global device_type
    if type(x) is device_type:
        return True
    if not is_device_array(x):
        return False
    device_type = sys.modules["cupy"].ndarray
    return True


cdef int kind_of_output(out) except -1:
    if out is None:
        return ABSENT
    return kind_of_dtype((<cnp.ndarray>out).descr) if cnp.PyArray_CheckExact(out) else FOREIGN


cdef inline uint64_t key_of_call(Settings settings, cnp.NPY_CASTING casting, bint adds) noexcept:
    """The kind of each output and each input is then shifted in. The top bit is for a GPU."""
    return <uint64_t>settings.plan_key << 5 | casting << 1 | adds


cdef object vectorcall(Ufunc function, PyObject** arguments, size_t flagged_count, PyObject* names):
    """Spares a short, plain call the tuple and the dictionary that `__call__` takes."""
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(flagged_count)
    cdef Py_ssize_t name_count = 0 if names == NULL else len(<tuple>names)
    if name_count == 0 or (name_count == 1 and count == function.nin and (<tuple>names)[0] == "out"):
        if 0 <= count + name_count - function.nin <= (function.nout == 1):
            out = <object>arguments[function.nin] if count + name_count > function.nin else None
            result = function.try_short(arguments, out)
            if result is not None:
                return result
    return function.task(
        tuple([<object>arguments[i] for i in range(count)]),
        {(<tuple>names)[i]: <object>arguments[count + i] for i in range(name_count)},
    ).run()


@cython.final
cdef class KeyedPlan:
    """A plan, or the explanation of why there is none. It never changes, and lives as long as its function."""

    cdef uint64_t key
    cdef Plan plan
    cdef object why


@cython.final
cdef class Request(Task):
    """A call on plain arrays and scalars, with its plan."""

    cdef Ufunc function
    cdef Plan plan
    cdef Settings settings
    cdef Keywords keywords
    cdef list inputs, outputs
    cdef object where
    cdef bint leaves_garbage

    cpdef run(self):
        cdef list results = self.outputs[:]
        cdef Py_ssize_t i
        if self.leaves_garbage:
            fallback.warn_of_where_without_out()
        try:
            if self.keywords.request == SKIP:
                self.plan.check(self.inputs, results, self.where)
            else:
                self.plan.launch(self.inputs[:], results, self.settings, self.where, self.keywords.order)
        except OverflowError as error:
            return self.with_infinities(error).run()
        for i in range(len(results)):
            if self.outputs[i] is None and not self.keywords.keeps_array:
                results[i] = returned(results[i])
        return results[0] if len(results) == 1 else tuple(results)

    def explain(self):
        try:
            return self.plan.explain(self.plan.check(self.inputs, self.outputs[:], self.where), self.settings)
        except OverflowError as error:
            return self.with_infinities(error).explain()

    cdef Task with_infinities(self, error):
        """A Python integer that does not fit is an error, except in a comparison."""
        reraise_interruption(error)
        integers = [kind for kind in map(promotion.kind_of, self.inputs) if getattr(kind, "kind", "f") in "iu"]
        if not (self.function._operation.compares and integers):
            raise error
        arguments = promotion.with_infinities(self.arguments, integers[0])
        return self.function.task(arguments, self.named | {"casting": "same_kind"})


def run_as_one(tasks):
    """Runs tasks that each write an `out` and have no `where`, with no signal handler between the writes."""
    writes = Writes(current())
    for task in tasks:
        if type(task) is Request:
            writes.launch((<Request>task).plan, (<Request>task).inputs[:], (<Request>task).outputs[:])
        else:
            writes.call(task.run)
    writes.flush()


def outer(function, a, b, /, **named):
    """Apply the function to every pair of an element of `a` and an element of `b`."""
    if function.nin != 2 or any(map(overrides_ufuncs, (a, b))):
        return by_numpy(fallback.FOREIGN, fallback.numpy_ufunc(function, "outer").outer, a, b, **named)
    a, b = np.asanyarray(a), np.asanyarray(b)
    return later(function, a.reshape(a.shape + (1,) * b.ndim), b, **named)


outer.__qualname__ = "ufunc.outer"


@cython.final
cdef class Ufunc(Function):
    """An element-wise function that is called like one of NumPy's ufuncs."""

    cdef readonly object _operation
    cdef readonly int nin, nout
    cdef dict known
    #: One of `known`, which is one pointer so that no thread can see a key beside another key's plan.
    cdef atomic[Address] latest

    outer = Routed(outer)

    def __init__(self, operation):
        self._operation = operation
        self.nin, self.nout = len(operation.argument_codes), operation.result_count
        if self.nin + self.nout > MOST_OPERANDS:
            raise ValueError(f"a function has at most {MOST_OPERANDS} inputs, parameters and results")
        self.known = {}
        self.latest.store(NULL)
        self.take_vectorcalls(<void*>vectorcall, False)
        self.__name__ = self.__qualname__ = operation.public_name
        self.__module__ = "fastmath.special" if operation.scipy_loops else "fastmath"
        self.__doc__ = description.docstring(operation)
        self._result_count = self.nout
        if not operation.promotes_like:
            self._stand_for(operation.name)

    def __call__(self, *arguments, **named):
        return self.task(arguments, named).run()

    def _task(self, /, *arguments, **named):
        return self.task(arguments, named)

    cdef KeyedPlan find(self, uint64_t key):
        cdef void* latest = self.latest.load()
        if latest != NULL and (<KeyedPlan>latest).key == key:
            return <KeyedPlan>latest
        found = self.known.get(key)
        if found is not None:
            self.latest.store(<void*>found, memory_order_release)
        return <KeyedPlan>found

    cdef object call_short(self, PyObject** inputs, out):
        """The result, or None if the call needs the general path, which is also the one that makes plans."""
        cdef Settings settings = current()
        cdef uint64_t key = key_of_call(settings, cnp.NPY_SAME_KIND_CASTING, False)
        cdef int i
        for _ in range(self.nout):
            key = key << 6 | kind_of_output(out)
        for i in range(self.nin):
            key = key << 6 | kind_of(<object>inputs[i], self.nin == 1)
        cdef KeyedPlan known = self.find(key)
        if known is None or known.plan is None:
            return None
        if out is None and not cnp.PyArray_CheckExact(<object>inputs[0]):
            result = known.plan.launch_scalars(inputs, settings)
            if result is not None:
                return result
        if out is not None:
            return known.plan.launch_short(inputs, out, settings)
        return returned(launch_few(known.plan, inputs, settings))

    cdef Task task(self, tuple arguments, dict named):
        cdef Keywords keywords = Keywords(WRITE, cnp.NPY_SAME_KIND_CASTING, cnp.NPY_KEEPORDER, True, False)
        cdef Py_ssize_t i, count = len(arguments)
        if not self.nin <= count <= self.nin + self.nout:
            raise TypeError(
                f"{self.__name__}() takes from {self.nin} to {self.nin + self.nout} positional arguments "
                f"but {count} were given"
            )
        cdef list inputs = list(arguments), outputs = [None] * self.nout
        where, fixed = True, None
        for i in reversed(range(count - self.nin)):
            outputs[i] = inputs.pop()
            if outputs[i] is Ellipsis:
                raise TypeError("out=... is only allowed as a keyword argument.")
        for name, value in named.items():
            if name == "out":
                if count > self.nin:
                    raise TypeError("cannot specify 'out' as both a positional and keyword argument")
                keywords.keeps_array = value is Ellipsis and NUMPY_TAKES_ELLIPSIS
                if value is not None and not keywords.keeps_array:
                    outputs = outputs_in(value, self.nout)
            elif name == "where":
                where = value
            elif name == "dtype" or name == "signature":
                if "dtype" in named and "signature" in named:
                    raise TypeError("cannot specify both 'signature' and 'dtype'")
                if name == "signature" or value is not None:
                    fixed = promotion.fixed_signature(self._operation, name, value)
            else:
                self.read_keyword(&keywords, name, value)

        cdef Settings settings = current()
        cdef bint is_where_plain = where is True or cnp.PyArray_CheckExact(where)
        cdef bint on_device = not is_where_plain and is_device_array(where)
        cdef bint foreign = not (is_where_plain or on_device) and overrides_ufuncs(where)
        cdef uint64_t key = key_of_call(settings, keywords.casting, keywords.request == ADD)
        cdef int kind
        for out in outputs:
            if keywords.request != WRITE and out is None:
                raise ValueError(f"{self.__name__}(req={named['req']!r}) needs an `out` array")
            kind = kind_of_output(out)
            if kind == FOREIGN and is_on_device(out):
                on_device, kind = True, kind_of_dtype(out.dtype)
            foreign |= kind == FOREIGN
            key = key << 6 | kind
        for i in range(self.nin):
            kind = kind_of(inputs[i], self.nin == 1)
            if kind == FOREIGN and type(inputs[i]) is not device_type and is_array_like(type(inputs[i])):
                inputs[i] = np.asarray(inputs[i])
                kind = kind_of(inputs[i], False)
            elif kind == FOREIGN and is_on_device(inputs[i]):
                on_device, kind = True, kind_of_dtype(inputs[i].dtype)
            foreign |= kind == FOREIGN
            key = key << 6 | kind
        if foreign:
            return fallback.task(self, arguments, named, outputs, None)

        for i in range(self.nin if on_device else 0):
            if cnp.PyArray_CheckExact(inputs[i]) and isinstance(arguments[i], np.generic):
                inputs[i] = arguments[i]  # a bfloat16 scalar, which as an array would be taken for the host's
        key |= <uint64_t>on_device << 63
        cdef KeyedPlan known = self.find(key) if fixed is None else self.known.get((key, fixed))
        if known is None:
            casting, adds = named.get("casting", "same_kind"), keywords.request == ADD
            plan = planning.plan_of_call(self._operation, inputs, outputs, fixed, casting, adds, settings, on_device)
            known = KeyedPlan()
            known.key = key
            known.plan, known.why = (plan, None) if isinstance(plan, Plan) else (None, plan)
            known = self.known.setdefault(key if fixed is None else (key, fixed), known)
        if known.plan is None:
            return fallback.task(self, arguments, named, outputs, known.why)

        cdef Request request = Request.__new__(Request)
        request.function, request.plan, request.settings, request.keywords = self, known.plan, settings, keywords
        request.arguments, request.named = arguments, named
        request.inputs, request.outputs, request.where = inputs, outputs, where
        request.leaves_garbage = where is not True and count == self.nin and "out" not in named
        return request

    cdef int read_keyword(self, Keywords* keywords, name, value) except -1:
        if name == "req":
            if not isinstance(value, str) or value not in REQUESTS:
                raise ValueError(f"req must be 'write', 'add' or 'null', not {value!r}")
            keywords.request = REQUESTS[value]
        elif name == "casting":
            PyArray_CastingConverter(value, &keywords.casting)
        elif name == "order":
            PyArray_OrderConverter(value, &keywords.order)
        elif name == "subok":
            if type(value) is not bool:
                raise TypeError("'subok' must be a boolean")
            keywords.subok = value
        else:
            raise TypeError(f"{self.__name__}() got an unexpected keyword argument {name!r}")
        return 0

    @property
    def __class__(self):
        # pandas applies a function element by element unless `isinstance(function, np.ufunc)`.
        return np.ufunc

    @property
    def nargs(self):
        return self.nin + self.nout

    @property
    def signature(self):
        return None

    @property
    def __signature__(self):
        return description.signature(self._operation)

    def __getattr__(self, name):
        if (op := OPS.get(f"{self._operation.name}.{name}")) is not None and op.home:
            return function_for(op)
        if name in fallback.NUMPY_ATTRIBUTES:
            return getattr(fallback.numpy_ufunc(self, name), name)
        raise AttributeError(f"{self!r} has no attribute {name!r}")

    def __dir__(self):
        borrowed = () if self._operation.promotes_like else fallback.NUMPY_ATTRIBUTES
        return list({*dir(Ufunc), "__name__", "__qualname__", *borrowed})

    def __reduce__(self):
        row = self._operation
        return self.__name__ if row.scipy_loops or (row.public and not row.parameters) else (private_ufunc, (row.name,))

    def __repr__(self):
        return f"<fastmath ufunc {self.__name__ if self._operation.scipy_loops else self._operation.name!r}>"


#: One for each row. Each takes its row's parameters as further inputs.
UFUNCS = {name: Ufunc(operation) for name, operation in NAMED.items()}


def private_ufunc(name):
    """For pickles. A public function is pickled as its name."""
    return UFUNCS[name]


cdef list outputs_in(out, int count):
    if type(out) is not tuple and count > 1:
        raise TypeError("'out' must be a tuple of arrays")
    if type(out) is tuple and len(out) != count:
        raise ValueError("The 'out' tuple must have exactly one entry per ufunc output")
    return list(out) if type(out) is tuple else [out]
