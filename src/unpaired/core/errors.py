"""The failures that reach users as a message rather than a traceback."""


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message gives the cause and the cure."""


class RunError(RuntimeError):
    """The input was acceptable but the work could not be finished."""


class ConvergenceWarning(UserWarning):
    """An iterative solver stopped short of its tolerance."""
