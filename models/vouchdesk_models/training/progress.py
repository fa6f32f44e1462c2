"""Progress bars on stderr, and a map over files that uses every core."""

from collections.abc import Callable, Iterable, Iterator

import cv2
from rich.console import Console
from rich.progress import track

from vouchdesk_models.parallel import ordered_map

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def with_bar[T](items: Iterable[T], title: str, total: int) -> Iterable[T]:
    return track(
        items, title, total, console=console, transient=True, disable=not console.is_terminal
    )


def map_with_bar[T, R](
    work: Callable[[T], R], items: Iterable[T], title: str, total: int
) -> Iterator[R]:
    cv2.setNumThreads(1)
    return iter(with_bar(ordered_map(work, items), title, total))
