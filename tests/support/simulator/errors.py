"""What the simulator raises. Neither is an error that CuPy or fastmath would catch."""


class DeviceFault(AssertionError):
    """A kernel or a call did what CUDA forbids or leaves undefined."""


class NotSimulated(AssertionError):
    """An instruction or a call that the simulator does not know."""
