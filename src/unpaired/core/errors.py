"""The failures that reach users as a message rather than a traceback."""

from unpaired.core.wording import worded


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message gives the cause and the cure."""

    def __init__(self, message: str) -> None:
        super().__init__(worded(message))


class RunError(RuntimeError):
    """The input was acceptable but the work could not be finished."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether Python or torch, which raises a plain `RuntimeError`, could not allocate."""
    signs = ("allocate memory", "out of memory", "size calculation overflowed", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


class ConvergenceWarning(UserWarning):
    """An iterative solver stopped short of its tolerance."""
