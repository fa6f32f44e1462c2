"""Put labelled files through the served pipeline, end to end."""

from dataclasses import dataclass, field

from vouchdesk_models.analyser import Analyser
from vouchdesk_models.errors import MediaError
from vouchdesk_models.media.source import MediaType
from vouchdesk_models.training.dataset import Item
from vouchdesk_models.training.progress import map_with_bar


@dataclass(frozen=True)
class Scored:
    item: Item
    media_type: MediaType | None = None
    logit: float | None = None
    baselines: dict[str, float] = field(default_factory=dict)
    note: str = ""
    """Why there is no logit."""


def score_files(analyser: Analyser, items: list[Item], title: str) -> list[Scored]:
    def score(item: Item) -> Scored:
        try:
            with item.path.open("rb") as file:
                analysis = analyser.analyse(file)
        except (MediaError, OSError) as error:
            return Scored(item, note=str(error))
        [finding] = analysis.findings
        note = finding.skipped or ""
        return Scored(item, analysis.media_type, finding.logit, finding.baselines, note)

    return list(map_with_bar(score, items, title))
