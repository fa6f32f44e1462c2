"""What are the fakes about? A network of the tags and keywords that occur together."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from unicodedata import normalize

import networkx
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from vouchdesk_server.monitor.cases import LETTER, Answer, Case

_FEWEST_ITEMS, _MOST_TERMS, _LONGEST_TERM = 10, 50, 40
_NAMED = 5
_NO_WORDS = re.compile(r"(?a)https?://\S+|www\.\S+|[\w.+-]{0,64}@[\w.-]+|\b\w+n['\u2019]t\b")
_WORD = re.compile(f"{LETTER}{{3,}}|[\u3040-\u9fff\uac00-\ud7a3]{{2}}")
_FILLERS = ENGLISH_STOP_WORDS - {"fire", "bill", "system", "front"} | {"says", "said", "shows"}


@dataclass(frozen=True)
class Topic:
    term: str
    items: int
    degree: float
    betweenness: float


@dataclass(frozen=True)
class Topics(Answer):
    items: int
    topics: list[Topic] = field(default_factory=list)
    """By degree centrality."""
    links: list[tuple[str, str, int]] = field(default_factory=list)


def topics_of(cases: Sequence[Case]) -> Topics:
    items = list(filter(None, map(_terms, cases)))
    counts = Counter(sorted(term for terms in items for term in terms))
    common = {term for term, count in counts.most_common(_MOST_TERMS) if count > 1}
    together = Counter(pair for terms in items for pair in combinations(sorted(terms & common), 2))
    if len(items) < _FEWEST_ITEMS or not together:
        needed = (
            f"This needs {_FEWEST_ITEMS} flagged items with tags or captions, and words that "
            f"recur together in them. There are {len(items):,} such items."
        )
        return Topics([needed], False, len(items))
    graph = networkx.Graph(sorted(together))
    degree, between = networkx.degree_centrality(graph), networkx.betweenness_centrality(graph)
    topics = [Topic(term, counts[term], degree[term], between[term]) for term in graph]
    topics.sort(key=lambda topic: (-topic.degree, -topic.betweenness, -topic.items, topic.term))
    bridges = sorted((t for t in topics if t.betweenness), key=lambda topic: -topic.betweenness)
    said = [
        f"{lead}: {', '.join(topic.term for topic in ranked[:_NAMED])}."
        for lead, ranked in (
            (f"In {len(items):,} flagged items, these go with the most others (degree)", topics),
            ("These link one subject to another (betweenness)", bridges),
        )
        if ranked
    ]
    return Topics(
        said, True, len(items), topics, [(*pair, together[pair]) for pair in sorted(together)]
    )


def _terms(case: Case) -> set[str]:
    caption, *tags = (normalize("NFKC", text).casefold() for text in (case.caption, *case.tags))
    words = _WORD.findall(_NO_WORDS.sub(" ", caption))
    keywords = [word for word in words if word not in _FILLERS and re.search(r"[^\W\d]", word)]
    return {" ".join(term.split())[:_LONGEST_TERM] for term in (*keywords, *tags)} - {""}
