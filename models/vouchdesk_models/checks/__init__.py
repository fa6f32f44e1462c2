"""The checks. To add one, write its module and list it here."""

from vouchdesk_models.checks.base import Check
from vouchdesk_models.checks.faces import FaceCheck
from vouchdesk_models.pack import Pack


def load_checks(pack: Pack) -> list[Check]:
    return [FaceCheck.from_pack(pack)]
