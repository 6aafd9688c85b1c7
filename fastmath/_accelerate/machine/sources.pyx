"""Describes what a running `for` goes over, so that machine code can go on from any turn, and Python after it.

A source is a shape, and a list of the parts that the shape names in order.

======================== ===================================
Shape                    Parts
======================== ===================================
"range"                  the first item, the step, the count
"items"                  the sequence, the first index
"reversed"               the sequence, the first index
("enumerate", shape)     the first count, and that shape's
("zip", *shapes)         those of each
"one"                    the item of the one next turn
======================== ===================================
"""

from fastmath._core.own_numpy import np

cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(PyObject*)
    PyObject* PyTuple_GET_ITEM(object, Py_ssize_t)

cdef tuple SEQUENCES = (list, tuple, np.ndarray)
cdef tuple FORWARDS = tuple([type(iter(x)) for x in (range(0), [], (), np.zeros(0))])
cdef tuple BACKWARDS = (type(reversed([])), reversed)


cdef tuple source_of(iterable, PyObject* iterator):
    """That of a sequence from its start. With none, that of an iterator from here on, if nothing else holds it."""
    cdef list parts = []
    if iterable is not None:
        shape = shape_of_sequence(iterable, 0, parts)
    else:
        shape = shape_of_iterator(<object>iterator, parts) if Py_REFCNT(iterator) == 1 else None
    return shape or "one", parts


cdef object shape_of_sequence(sequence, start, list parts):
    if type(sequence) is range:
        rest = sequence[start:] if start else sequence
        if max(abs(rest.start), abs(rest.stop), abs(rest.step)) > 2**61:
            return None
        parts += rest.start, rest.step, len(rest)
        return "range"
    parts += sequence, start
    return "items" if type(sequence) in SEQUENCES else None


cdef object shape_of_iterator(iterator, list parts):
    kind = type(iterator)
    if not (kind is enumerate or kind is zip or kind in FORWARDS or kind in BACKWARDS):
        return None
    cdef tuple state = iterator.__reduce__()
    cdef tuple given = state[1]
    if kind in FORWARDS:
        return shape_of_sequence(given[0], len(state) > 2 and state[2] or 0, parts)
    if kind in BACKWARDS:
        parts += given[0], state[2] if len(state) > 2 else -1
        return "reversed" if type(given[0]) in SEQUENCES else None
    if len(state) > 2 or not given:  # `strict`
        return None
    if kind is enumerate:
        parts.append(given[1])
    cdef list shape = [kind.__name__]
    for i in range(1 if kind is enumerate else len(given)):
        # A `zip` gives its own tuple of iterators.
        if Py_REFCNT(PyTuple_GET_ITEM(given, i)) != (2 if kind is enumerate else 1):
            return None
        shape.append(shape_of_iterator(given[i], parts))
    return None if None in shape else tuple(shape)


cdef object iterator_of(tuple source, Py_ssize_t taken):
    """The iterator that gives the source's items after so many."""
    return iterator_of_shape(source[0], iter(source[1]), taken)


cdef object iterator_of_shape(shape, parts, Py_ssize_t taken):
    if shape[0] == "zip":
        return zip(*[iterator_of_shape(each, parts, taken) for each in shape[1:]])
    first = next(parts)
    if shape[0] == "enumerate":
        return enumerate(iterator_of_shape(shape[1], parts, taken), first + taken)
    if shape == "range":
        step = next(parts)
        return iter(range(first + taken * step, first + next(parts) * step, step))
    iterator, index = (iter(first), next(parts) + taken) if shape == "items" else (reversed(first), next(parts) - taken)
    iterator.__setstate__(index)
    return iterator
