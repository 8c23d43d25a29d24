"""Errors whose message is fit to show to a user: it names the cause and the remedy."""


class ReidError(Exception):
    """Something that the user or the operator can put right."""


class BadImageError(ReidError):
    """Bytes that cannot be used as a person crop."""


class BadDatasetError(ReidError):
    """A folder or archive that cannot be read as a data set."""


class TooFewLabelsError(ReidError):
    """The labelled images cannot support training or evaluation."""


class WeightsUnavailableError(ReidError):
    """A network's weights cannot be had, or may not be used."""


class IncompatibleModelError(ReidError):
    """A stored model was made from other cues or weights than this installation has."""
