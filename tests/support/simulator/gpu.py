"""The simulated machine: two H100s, whose log and switches tests use."""

import contextlib
import sys

from .kernels import Schedule
from .records import Allocation, Copy, Launch, Wait


class Simulator:
    def __init__(self):
        #: Launches, copies, allocations and waits, in order.
        self.log = []
        #: Every error raised to CuPy, so that a test fails even if something caught it.
        self.faults = []
        #: Those that have been launched.
        self.kernels = set()
        self.schedule = Schedule()
        self.executes = self.logs = True

    def record(self, entry):
        if self.logs:
            self.log.append(entry)

    def _logged(self, kind):
        return [entry for entry in self.log if isinstance(entry, kind)]

    @property
    def launches(self):
        return self._logged(Launch)

    @property
    def copies(self):
        return self._logged(Copy)

    @property
    def allocations(self):
        return self._logged(Allocation)

    @property
    def waits(self):
        return self._logged(Wait)

    @contextlib.contextmanager
    def _with(self, **settings):
        before = {name: getattr(self, name) for name in settings}
        vars(self).update(settings)
        try:
            yield
        finally:
            vars(self).update(before)

    def scheduled(self, **changes):
        """A context with other fields of `Schedule`."""
        return self._with(schedule=self.schedule._replace(**changes))

    def skipping(self):
        """A context in which launches, fills and copies on the device are logged and not executed."""
        return self._with(executes=False)

    @contextlib.contextmanager
    def timing_the_host(self):
        """A context that executes and logs nothing, and has a pool of memory as CuPy ordinarily does."""
        cuda = sys.modules["cupy"].cuda
        with self._with(executes=False, logs=False), cuda.using_allocator(cuda.MemoryPool().malloc):
            yield
