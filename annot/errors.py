"""The error that users can act on."""


class AnnotError(Exception):
    """Bad input or options. The message is one line that names the cause and the fix."""
