"""What a graph needs of a call's scalars: the steps that Python takes on them, and the pins that they must meet."""

from fastmath._graph.nodes import InPython


cdef bint is_same_number(a, b) except -1:
    """Whether they are equal, and not zeros of opposite signs."""
    return a == b and (type(a) in (bool, int, str, tuple, type(None)) or a.real and a.imag or repr(a) == repr(b))


cdef class Conditions:
    """The pins of a graph, and the steps on scalars that lead to them."""

    def __init__(self, graph):
        self.template = graph.examples
        self.scalar_steps = [
            (
                node.index,
                node.compute if node.error_state or node.line or node.has_siblings else node.function,
                [x.index for x in node.operands],
                type(self.template[node.index]),
            )
            for node in graph.nodes
            if type(node) is InPython and node.is_scalar
        ]
        self.pins = [(node.index, convert, seen) for node, convert, seen in graph.pins]

    cdef list state_for(self, list operands):
        """The state of a call with these inputs, or None if its scalars do not meet the pins."""
        cdef list state = self.template.copy()
        cdef Py_ssize_t i
        for i in range(len(operands)):
            state[i] = operands[i]
        return state if self.meets_pins(state) else None

    cdef bint meets_pins(self, list state) except -1:
        """It takes the steps on scalars as it goes."""
        cdef Py_ssize_t step = 0
        # A step may be safe only under an earlier pin, as a division is under a test for zero.
        for index, convert, seen in self.pins:
            step = self.compute_scalars(state, step, index)
            if step < 0 or not is_same_number(convert(state[index]), seen):
                return False
        return self.compute_scalars(state, step, len(state)) >= 0

    cdef Py_ssize_t compute_scalars(self, list state, Py_ssize_t step, Py_ssize_t last_index) except -2:
        """Returns the next step, or -1 if a result has another type than when the graph was built."""
        while step < len(self.scalar_steps):
            index, function, operands, expected_type = <tuple>self.scalar_steps[step]
            if index > last_index:
                break
            state[index] = function(*[state[operand] for operand in <list>operands])
            if type(state[index]) is not expected_type:
                return -1
            step += 1
        return step
