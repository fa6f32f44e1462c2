"""Work for whichever task backend the site has. Wagtail's default does it at once."""

from collections.abc import Iterable

from django_tasks import task

from vouchdesk.integrations.wagtail.checking import Visit
from vouchdesk.integrations.wagtail.models import MediaCheck


@task()
def send(keys: list[int]) -> None:
    catch_up(MediaCheck.objects.filter(pk__in=keys), Visit())


def catch_up(checks: Iterable[MediaCheck], visit: Visit) -> None:
    """It uploads, and does not wait for a verdict."""
    for check in checks:
        if check.media and not check.verdict:
            visit.refresh(check)
        # A signature says that the newsroom vouches for it, so none follows an overruling.
        if check.media and check.signing == "owed" and check.verdict and not check.objectionable:
            visit.sign(check)
