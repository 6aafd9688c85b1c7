"""Whether what was found by tracing still holds: for the values outside the body, and for a call's scalars."""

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


cdef bint is_same_number(a, b) except -1:
    """Zeros of opposite signs differ."""
    return a == b and (type(a) in (bool, int, str, tuple) or a.real and a.imag or repr(a) == repr(b))


cdef class Conditions:
    """The pins of a trace, and the steps on scalars that lead to them."""

    def __init__(self, trace):
        self.template = trace.examples
        self.scalar_steps = [
            (
                node.index,
                node.detail if node.detail.error_state or node.detail.position is not None else node.detail.function,
                [x.index for x in node.operands],
                type(self.template[node.index]),
            )
            for node in trace.nodes
            if node.form == "scalar"
        ]
        self.pins = [(node.index, convert, seen) for node, convert, seen in trace.pins]

    cdef list state_for(self, list operands):
        """None if the scalars would take the body another way."""
        cdef list state = self.template.copy()
        cdef Py_ssize_t i, step = 0
        for i in range(len(operands)):
            state[i] = operands[i]
        # A step may be safe only under an earlier pin, as a division is under a test for zero.
        for index, convert, seen in self.pins:
            step = self.compute_scalars(state, step, index)
            if step < 0 or not is_same_number(convert(state[index]), seen):
                return None
        return state if self.compute_scalars(state, step, len(state)) >= 0 else None

    cdef Py_ssize_t compute_scalars(self, list state, Py_ssize_t step, Py_ssize_t last_index) except -2:
        """Returns the next step, or -1 if a result has another type than when it was traced."""
        while step < len(self.scalar_steps):
            index, function, operands, expected_type = <tuple>self.scalar_steps[step]
            if index > last_index:
                break
            state[index] = function(*[state[operand] for operand in <list>operands])
            if type(state[index]) is not expected_type:
                return -1
            step += 1
        return step
