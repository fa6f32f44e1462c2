"""Appending and proving at scale, beside plain SHA-256 and Ed25519.

Usage: ledger.py [RECORDS] [LEDGER_URL]
"""

import hashlib
import resource
import sys
import tempfile
import time
from itertools import batched
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from desks import claim, digest
from vouchdesk_provenance.places import Places
from vouchdesk_provenance.registry import Registry

BATCH = 1000
SINGLES = 500
LOOKUPS = 2000


def floor() -> None:
    key, message = Ed25519PrivateKey.generate(), bytes(500)
    started = time.perf_counter()
    for _ in range(LOOKUPS):
        signature = key.sign(hashlib.sha256(message).digest())
    signed, public_key = time.perf_counter(), key.public_key()
    for _ in range(LOOKUPS):
        public_key.verify(signature, hashlib.sha256(message).digest())
    each = 1000 * (time.perf_counter() - signed) / LOOKUPS
    print(f"Floor: {LOOKUPS / (signed - started):,.0f} signatures/s, {each:.2f} ms to verify one")


def look_up(registry: Registry, size: int) -> str:
    times = []
    for number in np.random.default_rng(0).integers(size, size=LOOKUPS):
        started = time.perf_counter()
        with registry.reading() as lookup:
            standing = lookup.standing(digest(number))
            assert lookup.describe(standing).status == "verified" and standing.receipt.to_json()
        times.append(1000 * (time.perf_counter() - started))
    return "lookup with proof {:.2f} ms, 99th percentile {:.2f}".format(
        *np.percentile(times, [50, 99])
    )


def append(registry: Registry, numbers: range, batch: int) -> float:
    started = time.perf_counter()
    for some in batched(numbers, batch, strict=False):
        registry.sign([claim(number) for number in some])
    return len(numbers) / (time.perf_counter() - started)


def main(records: int, url: str | None) -> None:
    floor()
    with tempfile.TemporaryDirectory() as home:
        registry, done = Registry(Places(Path(home), url)), 0
        for size in (records // 100, records // 10, records):
            bulk = append(registry, range(done, size - SINGLES), BATCH)
            single, done = append(registry, range(size - SINGLES, size), 1), size
            started = time.perf_counter()
            assert registry.audit().entries == size
            audited = time.perf_counter() - started
            print(
                f"{size:,} records: {single:,.0f} added/s singly, {bulk:,.0f} in batches,",
                f"audit {audited:.1f} s, {look_up(registry, size)},",
                f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2] if sys.argv[2:] else None)
