"""The error that users are meant to read."""


class NextstopError(ValueError):
    """A mistake in what the user gave. The message names its cause and its remedy."""


class NotFoundError(NextstopError):
    """There is no such place or list, or none that may be asked about."""
