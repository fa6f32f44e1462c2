"""A desk with a home of its own, and made-up claims for tests of the ledger alone."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

from servers import json_lines, run
from vouchdesk_provenance.claim import Claim


def digest(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def claim(number, **more):
    return Claim(digest(number), 1, "image", "no_evidence", "test", **more)


def status(registry, number):
    with registry.reading() as lookup:
        return lookup.describe(lookup.standing(digest(number))).status


def traced(service, content, **options):
    return service.verify(io.BytesIO(content), **options).provenance


@dataclass
class Desk:
    home: Path

    @property
    def env(self):
        return {"VOUCHDESK_HOME": str(self.home)}

    def __call__(self, *arguments, status=0, env=None, **options):
        finished = run(*arguments, env=self.env | (env or {}), **options)
        assert finished.returncode == status, finished.stdout + finished.stderr
        return finished

    def json(self, *arguments, **options):
        [line] = json_lines(self(*arguments, "--json", **options))
        return line
