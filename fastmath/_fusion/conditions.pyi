from fastmath._fusion.recording import Trace

class Conditions:
    def __init__(self, trace: Trace) -> None: ...
