"""RFC 6962 Merkle trees. A proof is the hashes of the spans of leaves that this module names."""

import hashlib
from collections.abc import Sequence

Span = tuple[int, int]
"""The leaves from the first index up to, and not including, the second."""

EMPTY_ROOT = hashlib.sha256().digest()


def leaf_hash(leaf: bytes) -> bytes:
    return hashlib.sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def _middle(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _descend(size: int, leaf: int, stop_at: int | None = None) -> tuple[Span, list[Span]]:
    """Go down towards a leaf. Returns the span reached, and the siblings passed, lowest first."""
    start, end, siblings = 0, size, []
    while end - start > 1 and end != stop_at:
        middle = _middle(start, end)
        siblings.append((middle, end) if leaf < middle else (start, middle))
        start, end = (start, middle) if leaf < middle else (middle, end)
    return (start, end), siblings[::-1]


def inclusion_spans(index: int, size: int) -> list[Span]:
    return _descend(size, index)[1]


def consistency_spans(old_size: int, new_size: int) -> list[Span]:
    shared, siblings = _descend(new_size, old_size - 1, old_size)
    # The verifier holds the old root already.
    return siblings if shared[0] == 0 else [shared, *siblings]


def proves_inclusion(
    leaf: bytes, index: int, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    """`leaf` is the leaf's hash."""
    if not 0 <= index < size or len(leaf) != len(EMPTY_ROOT):
        return False
    spans = inclusion_spans(index, size)
    for (start, _), sibling in zip(spans, proof, strict=False):
        leaf = node_hash(sibling, leaf) if start < index else node_hash(leaf, sibling)
    return len(proof) == len(spans) and leaf == root


def proves_consistency(
    old_size: int, old_root: bytes, new_size: int, new_root: bytes, proof: Sequence[bytes]
) -> bool:
    """An empty tree is consistent with anything, so a proof from one is refused as meaningless."""
    if not 0 < old_size <= new_size or len(proof) != len(consistency_spans(old_size, new_size)):
        return False
    _, siblings = _descend(new_size, old_size - 1, old_size)
    shared, *rest = proof if len(proof) > len(siblings) else (old_root, *proof)
    old = new = shared
    for (start, _), sibling in zip(siblings, rest, strict=True):
        if start < old_size:
            old, new = node_hash(sibling, old), node_hash(sibling, new)
        else:
            new = node_hash(new, sibling)
    return (old, new) == (old_root, new_root)
