cimport numpy as cnp

from fastmath._executor.indirect cimport Indirect


cdef Indirect rows_of(x, key, int* position)
cdef object in_index_order(Indirect rows, cnp.ndarray values, int position)
cdef bint is_writeable(Indirect rows) except -1
cdef bint stores(x, key, value) except -1
cdef object quick_item(x, key)
cpdef object take(a, indices, axis=*)
