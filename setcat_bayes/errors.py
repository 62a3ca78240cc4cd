"""The errors that users are meant to read."""


class InputError(ValueError):
    """Bad input or usage. The message names the file, the row, the cause and the fix."""


class NotConvergedError(RuntimeError):
    """A bank was asked of a fit that missed the convergence targets."""
