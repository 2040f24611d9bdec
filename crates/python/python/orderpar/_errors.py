"""What is raised, and what is warned of."""

from ._wording import in_python


class InputError(ValueError):
    """Bad input. Its text names the cause and the remedy.

    `key` is the key that is to blame, such as `"training.eta"`, or else the argument, or None.
    """

    __module__ = "orderpar"

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(in_python(message))
        self.key = key


class ResultWarning(UserWarning):
    """Something to know besides the verdict, such as runs that diverged."""

    __module__ = "orderpar"
