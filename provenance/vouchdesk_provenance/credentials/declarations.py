"""IPTC digital source types, from C2PA manifests and from XMP."""

import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from vouchdesk.results import AiUse

_GENERATED = "trainedalgorithmicmedia"
_PARTLY_GENERATED = ("compositewithtrainedalgorithmicmedia", "compositesynthetic")
_XMP = re.compile(rb"DigitalSourceType[^<>]{0,40}>?\s*https?://cv\.iptc\.org/[a-z/]+/(\w{1,60})")
_WINDOW = 8 * 1024**2


def use_of(source_type: str, whole_file: bool) -> AiUse:
    if source_type.lower() == _GENERATED and whole_file:
        return AiUse.WHOLE
    generated = source_type.lower() in (_GENERATED, *_PARTLY_GENERATED)
    return AiUse.PARTIAL if generated else AiUse.UNDECLARED


def in_manifests(store: dict[str, Any]) -> list[tuple[str, bool]]:
    """Each declared type, and whether it speaks of the whole file.

    It does if it tells how the file, or an ancestor of it, was created. A generated part
    placed into a photo, or an edit by a generator, does not.
    """
    manifests, ancestors = store.get("manifests", {}), set()
    label = store.get("active_manifest")
    while label in manifests and label not in ancestors:
        ancestors.add(label)
        ingredients = manifests[label].get("ingredients", [])
        if any(item.get("relationship") == "componentOf" for item in ingredients):
            break  # other material was added, which may cover a generated ancestor
        parents = (i for i in ingredients if i.get("relationship") == "parentOf")
        label = next((parent.get("active_manifest") for parent in parents), None)
    return [
        (kind, label in ancestors and creates)
        for label, manifest in manifests.items()
        for kind, creates in _source_types(manifest)
    ]


def _source_types(value: Any) -> Iterator[tuple[str, bool]]:
    """At any depth: in actions, their templates, ingredients and metadata assertions."""
    if isinstance(value, list):
        for item in value:
            yield from _source_types(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name.lower().endswith("digitalsourcetype") and isinstance(item, str):
                limited = value.get("changes") or value.get("regions")
                creates = value.get("action") == "c2pa.created" or name.startswith("Iptc4xmpExt")
                yield item.rpartition("/")[2][:60], creates and not limited
            else:
                yield from _source_types(item)


def in_xmp(metadata: bytes) -> list[str]:
    return [name.decode() for name in _XMP.findall(metadata)]


def both_ends(file: BinaryIO) -> bytes:
    """Every format keeps its metadata at the start or at the end."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(_WINDOW)
    file.seek(max(len(start), size - _WINDOW))
    return start + file.read(_WINDOW)
