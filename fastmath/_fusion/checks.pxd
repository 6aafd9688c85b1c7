cdef bint all_hold(list checks) except -1
