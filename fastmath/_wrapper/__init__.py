"""The ufunc-like wrapper: it promotes, broadcasts, hands the call to a backend and reports errors."""
