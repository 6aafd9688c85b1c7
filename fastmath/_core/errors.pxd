cpdef int report(str name, int errors, tuple error_state=*) except -1
