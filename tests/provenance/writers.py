"""Writers that are killed, or run out of disk. Each prints the numbers that it acknowledged.

Usage: writers.py kill|fill HOME [LEDGER_URL]
"""

import itertools
import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from desks import claim, status
from vouchdesk import VouchdeskError
from vouchdesk_provenance.places import Places
from vouchdesk_provenance.registry import Registry

KILLS, WRITERS = 200, 3


def write(places, first):
    registry = Registry(places)
    for number in itertools.count(first, 2):
        registry.sign([claim(number), claim(number + 1)])
        os.write(1, b"%d %d\n" % (number, number + 1))


def kill(places):
    def start(turn):
        if pid := os.fork():
            return pid
        try:
            write(places, turn * 10**6)
        except Exception as error:
            print(repr(error), file=sys.stderr, flush=True)
        os._exit(1)

    import alembic.command  # noqa: F401  (or every writer would be killed while importing it)

    rng, alive = random.Random(0), [start(turn) for turn in range(WRITERS)]
    for turn in range(WRITERS, KILLS + WRITERS):
        time.sleep(rng.uniform(0, 0.1))
        os.kill(victim := alive.pop(rng.randrange(len(alive))), signal.SIGKILL)
        os.waitpid(victim, 0)
        alive += [start(turn)] if turn < KILLS else []


def fill(places):
    """The home is on a small volume. Space is freed once, and the home copied out at the end."""
    ballast = places.home.parent / "ballast"
    ballast.write_bytes(bytes(100_000))
    for first in (0, 10**6):
        try:
            write(places, first)
        except VouchdeskError as error:
            print(error.code, error, file=sys.stderr)
        assert status(Registry(places), first) == "verified"
        ballast.unlink(missing_ok=True)
    shutil.copytree(places.home, "rescued")


if __name__ == "__main__":
    {"kill": kill, "fill": fill}[sys.argv[1]](Places(Path(sys.argv[2]), *sys.argv[3:]))
