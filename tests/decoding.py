import io

from vouchdesk_models.media.decode import open_media
from vouchdesk_models.media.limits import Limits


def decode(content, **limits):
    """The source, and all its runs."""
    with open_media(io.BytesIO(content), Limits(**limits)) as source:
        return source, list(source.runs(lambda _: None))


def first_frame(content):
    return decode(content)[1][0].frames[0]
