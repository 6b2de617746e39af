"""Errors that a user can mend."""


class MtsimError(Exception):
    """The base of every error that a user can mend. Its message names the cause and the remedy.

    Examples
    --------
    >>> import mtsim_core as mt
    >>> try:
    ...     mt.Settings(preset="best")
    ... except mt.MtsimError as error:
    ...     print(error)
    preset is 'best'; the choices are 'response' and 'published'.
    """


class ModelError(MtsimError):
    """One model cannot be used. Its task is set aside and the others go on."""


class NotAModelError(ModelError):
    """A file is damaged or holds no model. That is a slip in what was handed in, so the study does not start."""


def describe_error(error: BaseException) -> str:
    """Someone else's exception, short enough for a message."""
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text[:300]}".removesuffix(": ").rstrip(".")
