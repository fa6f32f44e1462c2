"""Progress bars on stderr, and a map over files that uses every core."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2
from rich.console import Console
from rich.progress import track

T = TypeVar("T")
R = TypeVar("R")

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def with_bar(items: Iterable[T], title: str, total: int) -> Iterable[T]:
    return track(items, title, total, console=console, transient=True)


def map_with_bar(work: Callable[[T], R], items: Sequence[T], title: str) -> Iterator[R]:
    cv2.setNumThreads(1)
    pool = ThreadPoolExecutor(cores())
    try:
        yield from with_bar(pool.map(work, items), title, len(items))
    finally:
        pool.shutdown(cancel_futures=True)
