"""The error that users are meant to read."""


class NextstopError(ValueError):
    """A mistake in what the user gave. The message names its cause and its remedy."""


class UnknownPlaceError(NextstopError):
    """There is no such place, or none that may be asked about."""
