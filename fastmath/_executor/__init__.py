import importlib.util

# The first compiled module that `import fastmath` needs. A clone's folder hides an installed copy.
if importlib.util.find_spec(f"{__name__}.fastmath_core") is None:
    raise ImportError(
        f"the fastmath in {__path__[0].removesuffix('/_executor')} has not been built for this Python. "
        "Run `pip install -e .` in the clone, or start Python in another folder to use an installed copy."
    )
