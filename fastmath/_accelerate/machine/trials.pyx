"""Times machine code against Python now and then, and leaves the turns to Python where that is faster.

No estimate can tell what entering costs beside a few turns, or what a call of NumPy's does. Other code may run
between two turns, so both samples have as many if they are short, and a verdict against machine code takes several.
"""

cimport cython

cdef enum:
    #: In turns.
    SAMPLE = 128
    LONGEST_WAIT = 1 << 28
    #: The scores that end a trial.
    CODE_WINS = -2
    PYTHON_WINS = 4
    #: The time until the next trial, as a multiple of that which the slower way took in this one.
    SPACING = 200

#: In seconds. A sample of long turns ends here.
cdef double LONGEST_SAMPLE = 2e-4
cdef double MARGIN = 0.97


@cython.final
cdef class Trial:
    """While it waits, it does not read the times that it is given."""

    def __init__(self, long long first_wait):
        self.wait = self.last_wait = first_wait

    cpdef long long before_entry(self, double time) noexcept:
        """How many turns to leave to Python first."""
        cdef long long rest
        if self.phase == BEFORE_PYTHON:
            self.phase, self.start = IN_PYTHON, time
            return self.count
        if self.phase == IN_PYTHON and (rest := self.judge((time - self.start) / self.count)):
            return rest
        if self.phase == BEFORE_CODE:
            self.phase, self.start, self.count = IN_CODE, time, 0
        return 0

    cpdef void after_entry(self, long long turn_count, double time) noexcept:
        if self.phase == WAITING:
            self.wait -= turn_count
            self.phase = WAITING if self.wait > 0 else BEFORE_CODE
        elif self.phase == IN_CODE:
            self.count += turn_count
            if self.count >= SAMPLE or (self.count and time - self.start >= LONGEST_SAMPLE):
                self.phase, self.in_code = BEFORE_PYTHON, max(time - self.start, 1e-9) / self.count
                self.count_in_code = self.count
                if self.count == turn_count:  # no other code has run, so a part of one entry's turns will do
                    self.count = <long long>max(min(LONGEST_SAMPLE / self.in_code, self.count), 1)
                self.count = min(self.count, SAMPLE)

    cpdef void drop_sample(self) noexcept:
        """Python is about to run some turns for another reason."""
        self.phase = WAITING if self.phase == WAITING else BEFORE_CODE

    cdef long long judge(self, double in_python) noexcept:
        self.phase = BEFORE_CODE
        self.score += 1 if in_python < MARGIN * self.in_code else -1 if in_python < 2 * self.in_code else -2
        cdef double ratio = max(in_python / self.in_code, self.in_code / max(in_python, 1e-9))
        cdef long long count = self.count_in_code if self.score > 0 else self.count
        cdef long long spacing = <long long>min(SPACING * count * ratio, LONGEST_WAIT)
        if self.score >= PYTHON_WINS:
            self.score, self.last_rest = PYTHON_WINS // 2, min(max(4 * self.last_rest, spacing), LONGEST_WAIT)
            return self.last_rest
        if self.score <= CODE_WINS:
            self.phase, self.score, self.last_rest = WAITING, 0, 0
            self.wait = self.last_wait = min(max(4 * self.last_wait, spacing), LONGEST_WAIT)
        return 0
