import random
from argparse import ArgumentParser
from datetime import timedelta

from django.core.management.base import BaseCommand, CommandError
from django.db.models import Q
from django.utils import timezone
from wagtail.models import Page

from vouchdesk.integrations.wagtail import checking, tasks
from vouchdesk.integrations.wagtail.media import is_media, media_models
from vouchdesk.integrations.wagtail.models import MediaCheck

_RECENT = timedelta(days=7)
_PAGES_A_RUN, _FILES_A_RUN = 20, 30  # which leaves the key's calls for editors


class Command(BaseCommand):
    help = "Send what is unchecked, collect verdicts, and let waiting workflows go on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="Media from before the app, too.")

    def handle(self, **options: object) -> None:
        for model in media_models() if options["all"] else []:
            for media in filter(is_media, model._default_manager.iterator()):
                checking.check_of(media)
        owed = MediaCheck.objects.filter(Q(verdict="") | Q(signing="owed"), failed=False)
        (visit := checking.Visit()).greet()
        tasks.catch_up(owed, visit)
        checking.resume_workflows()
        self._review_live_pages(visit)
        self.stdout.write(
            f"Files with no verdict yet: {MediaCheck.objects.filter(verdict='').count():,}."
        )
        if visit.problem:
            raise CommandError(visit.problem)

    def _review_live_pages(self, visit: checking.Visit) -> None:
        """A signature may be withdrawn after publishing. Chance gives each page its turn."""
        recent = Page.objects.live().filter(last_published_at__gte=timezone.now() - _RECENT)
        pages = recent.order_by("?")[:_PAGES_A_RUN]
        shown = {check: page for page in pages for check in checking.judged_in(page.specific)}
        for check in random.sample(list(shown), min(len(shown), _FILES_A_RUN)):
            visit.refresh(check)
            if check.holds:
                self.stdout.write(f'The live page "{shown[check]}" shows {check}')
