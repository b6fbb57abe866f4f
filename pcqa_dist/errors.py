"""The exceptions that this package raises on purpose."""


class PcqaError(Exception):
    """The root of our exceptions. The message is one line, fit to show to a user."""


class InputError(PcqaError, ValueError):
    """A file, table or option is unusable. The message names it, the cause and the remedy."""
