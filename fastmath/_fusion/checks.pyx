"""Whether the values that a body reads from outside itself are still what they were when it was traced."""

from fastmath._core.interruptions import reraise_interruption
from fastmath._fusion import survey

cdef object MISSING = survey.MISSING


cdef bint all_hold(list checks) except -1:
    cdef tuple step
    for check in checks:
        found = (<tuple>check)[0]
        for step in <tuple>(<tuple>check)[1]:
            if type(found) is not step[2]:
                return False
            if step[0] is True:
                try:
                    found = getattr(found, step[1])
                except (AttributeError, ValueError) as error:
                    reraise_interruption(error)
                    return False
            elif type(found) is dict:
                found = (<dict>found).get(step[1], MISSING)
            else:
                try:
                    found = found[step[1]]
                except LookupError as error:
                    reraise_interruption(error)
                    return False
        if found is not (<tuple>check)[2]:
            return False
    return True
