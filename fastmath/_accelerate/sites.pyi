from .guards import Guard
from .guards import force as force
from .guards import observe as observe
from .recipes import Recipe

class Site(Guard):
    def __init__(self, recipe: Recipe) -> None: ...
