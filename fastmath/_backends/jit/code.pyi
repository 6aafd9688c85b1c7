from typing import NamedTuple

class Image(NamedTuple):
    content: bytes
    functions: dict[str, int]
    imports: dict[str, int]

class Code:
    addresses: dict[str, int]
    def __init__(self, image: Image, path: str = ...) -> None: ...

def preload(path: str) -> None: ...
