"""Failures whose message is written for the person who has to fix them."""


class ModelsError(Exception):
    """Base of this package's errors."""


class MediaError(ModelsError):
    """The file cannot be analysed. `code` is the error code that callers see."""

    code: str


class UnsupportedMedia(MediaError):
    code = "unsupported_media"


class CorruptMedia(MediaError):
    code = "corrupt_media"


class MediaTooLarge(MediaError):
    code = "too_large"


class PackError(ModelsError):
    """A model pack is missing, damaged or from a newer release."""


class DatasetError(ModelsError):
    """Labelled data cannot be read, or cannot support what was asked of it."""


class TrainingError(ModelsError):
    """A training run cannot start or go on."""
