"""The one error that users see."""


class CkError(Exception):
    """A failure with a one-line message that names the cause and the next step."""
