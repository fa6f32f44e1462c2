"""How the Merkle tree is stored: one row for each complete subtree."""

from collections.abc import Mapping
from functools import reduce

from vouchdesk.proofs.merkle import EMPTY_ROOT, Span, node_hash


def node_id(start: int, width: int) -> int:
    """The node's place when the tree is read from left to right."""
    return 2 * start + width - 1


def parts(span: Span) -> list[int]:
    """The complete subtrees that make up a span, from the left."""
    (start, end), found = span, []
    while start < end:
        width = 1 << (end - start).bit_length() - 1
        found.append(node_id(start, width))
        start += width
    return found


def span_hash(span: Span, nodes: Mapping[int, bytes]) -> bytes:
    return _fold([nodes[part] for part in parts(span)])


def _fold(hashes: list[bytes]) -> bytes:
    return reduce(lambda right, left: node_hash(left, right), hashes[::-1] or [EMPTY_ROOT])


class Frontier:
    """The right edge of a tree, which is all that appending needs."""

    def __init__(self, size: int = 0, hashes: list[bytes] | None = None) -> None:
        self.size = size
        self._hashes = hashes or []

    @property
    def root(self) -> bytes:
        return _fold(self._hashes)

    def append(self, leaf: bytes) -> list[tuple[int, bytes]]:
        """The nodes that this leaf completes, itself first."""
        self.size += 1
        width, completed = 1, [(node_id(self.size - 1, 1), leaf)]
        while self.size % (2 * width) == 0:
            width, leaf = 2 * width, node_hash(self._hashes.pop(), leaf)
            completed.append((node_id(self.size - width, width), leaf))
        self._hashes.append(leaf)
        return completed
