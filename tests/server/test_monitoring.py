import io
import math
import re
from datetime import date, timedelta
from pathlib import Path

import networkx
import numpy as np
import pytest
from PIL import Image
from scipy.optimize import brentq
from scipy.special import expit
from sqlalchemy import update

from editors import PASSWORD, Editor
from footage import distinct, fake_photo, picture, scenery
from servers import eventually, serving
from vouchdesk_models.errors import DatasetError
from vouchdesk_provenance.places import Places
from vouchdesk_server.monitor.cases import Case
from vouchdesk_server.monitor.decay import decay_of
from vouchdesk_server.monitor.plots import as_picture, fonts_for
from vouchdesk_server.monitor.sheets import read_cases
from vouchdesk_server.monitor.spread import Scenario, read_edges, spread_of
from vouchdesk_server.monitor.susceptibility import susceptibility_of
from vouchdesk_server.monitor.topics import topics_of
from vouchdesk_server.store import open_store
from vouchdesk_server.store.tables import JobRow

START = date(2026, 1, 1)
END = START + timedelta(200)


def fading(half_life, seed, count=600, initial=0.9):
    rng = np.random.default_rng(seed)
    days = [0, *rng.integers(0, 200, count - 1).tolist()]
    return [
        Case(START + timedelta(d), rng.random() < initial * 0.5 ** (d / half_life)) for d in days
    ]


def is_drawn(answer):
    return np.asarray(Image.open(io.BytesIO(as_picture(answer)))).std() > 5


def test_a_planted_half_life_lies_in_its_interval_nineteen_times_in_twenty():
    fits = [decay_of(fading(120, seed), 0.5, END) for seed in range(40)]
    assert sum(low < 120 < high for low, high in (f.half_life_interval for f in fits)) >= 35
    assert np.median([fit.half_life_days for fit in fits]) == pytest.approx(120, rel=0.05)
    crossing = np.median([(fit.floor_date - START).days for fit in fits])
    assert crossing == pytest.approx(120 * math.log2(0.9 / 0.5), abs=5)
    assert all(fit.alert for fit in fits) and is_drawn(fits[0])


@pytest.mark.parametrize("initial", [0.8, 1])
def test_steady_recall_raises_no_alert(initial):
    fit = decay_of(fading(math.inf, 0, initial=initial), 0.5, END)
    assert not fit.alert and fit.rate_interval[0] < 0 < fit.rate_interval[1]
    assert fit.half_life_interval is None or fit.half_life_interval[1] is None


def test_too_little_gives_no_figure_but_catching_nothing_raises_the_alert():
    few, blind = decay_of(fading(120, 0, 29), 0.5, END), decay_of(fading(1, 0, initial=0), 0.5, END)
    assert (few.half_life_days, few.latest_recall, few.alert) == (None, None, False)
    assert "needs 30 confirmed fakes" in few.summary[0]
    assert (blind.half_life_days, blind.alert) == (None, True)


def test_drift_is_flagged_in_scores_and_not_in_the_mix_of_media():
    rng = np.random.default_rng(0)

    def drifted(*batches):
        cases = [
            Case(day, score=score, media_type=kind)
            for day, kind, lean, count in batches
            for score in rng.beta(lean, 5, count)
        ]
        return [each.drifted for each in decay_of(cases, 0.5, END).drift]

    earlier = (START, "image", 1, 900), (START, "video", 4, 100)
    assert drifted(*earlier, (END, "image", 1, 100), (END, "video", 4, 900)) == [False, False]
    assert drifted(*earlier, (END, "image", 2, 200)) == [True]


def test_planted_weak_spots_are_recovered():
    rng, count = np.random.default_rng(0), 6000
    face, side = 2 ** rng.uniform(5, 9, count), 2 ** rng.uniform(8, 11, count)
    made, squeezed = rng.choice(["genuine", "old", "new"], count), rng.random(count) < 0.3
    odds = 1 + 0.6 * (np.log2(face) - 7) - 1.5 * (made == "new") - 0.8 * squeezed
    facts = zip(rng.random(count) < expit(odds), side, face, squeezed, made.tolist(), strict=True)
    cases = [
        Case(
            correct=c, resolution=s, face_size=f, compression="heavy" if h else "light", generator=g
        )
        for c, s, f, h, g in facts
    ]
    found = susceptibility_of(cases)
    effects = {effect.level or effect.factor: effect for effect in found.effects}
    planted = {"resolution": 0, "face_size": 0.6, "heavy": -0.8, "new": -1.5, "old": 0}
    assert effects.keys() == planted.keys()
    for name, (low, high) in ((name, each.interval) for name, each in effects.items()):
        assert low < planted[name] < high < low + 0.4
    assert "new, against genuine: more often wrong" in effects["new"].reading and is_drawn(found)
    assert susceptibility_of(cases[:40]).effects == []


@pytest.mark.parametrize("r0", [2, 3])
def test_spread_matches_the_final_size_equation(r0):
    scenario = Scenario(r0, delays_hours=[0, 12, 24, 1000], recalls=[0.5, 1])
    found = spread_of(scenario, networkx.fast_gnp_random_graph(2000, 0.02, 0))
    final = brentq(lambda size: 1 - size - 0.998 * math.exp(-r0 * size), 0.01, 1)
    assert found.undetected.equations == pytest.approx(final, abs=1e-5)
    assert found.undetected.graph == pytest.approx(final, abs=0.07)
    for way in ("equations", "graph"):
        half, whole = np.reshape([getattr(each, way) for each in found.reach], (2, 4))
        assert whole[0] < 0.02 and (np.diff(whole) > 0).all() and (half[:3] > whole[:3]).all()
        assert whole[-1] == pytest.approx(getattr(found.undetected, way))
    assert "simulation" in found.summary[0] and is_drawn(found)


def test_an_edge_list_is_read_in_either_form(tmp_path):
    (tmp_path / "a.csv").write_text("Source;Target\nann;bo\nbo;bo\nbo;cy\n")
    (tmp_path / "a.txt").write_text("# who follows whom\nbo cy\nann\tbo 3\n")
    first, second = (read_edges(tmp_path / name) for name in ("a.csv", "a.txt"))
    assert list(first.edges) == list(second.edges) == [("ann", "bo"), ("bo", "cy")]


def test_the_word_that_links_two_subjects_ranks_first():
    captions = ["The flood at the dam", "Minister on the flood", "MINISTER’s $vote$", "Vote fraud"]  # noqa: RUF001
    cases = [Case(caption=text, tags=["Minister"] * (at == 2)) for at, text in enumerate(captions)]
    found = topics_of(cases * 3)
    ranks = {topic.term: (topic.degree, topic.betweenness) for topic in found.topics}
    assert list(ranks) == ["minister", "flood", "vote", "dam", "fraud"] and is_drawn(found)
    assert ranks["minister"] == pytest.approx((2 / 4, 4 / 6))
    assert not topics_of(cases).enough_data


def test_contractions_and_addresses_are_no_topics():
    found = topics_of([Case(caption="Don’t trust me@example.org, 洪水@ #चुनाव।")] * 10)  # noqa: RUF001
    assert {topic.term for topic in found.topics} == {"trust", "洪水", "चुनाव"}


def test_another_font_is_found_for_letters_that_the_usual_one_lacks():
    assert fonts_for("flood") == ["DejaVu Sans"]
    usual, other = fonts_for("flood の")
    assert usual == "DejaVu Sans" != other


def read(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8", newline="")
    return read_cases(tmp_path / "t.csv", ["date", "detected", "score"], ["date"], ["detected"])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFakes;;\r\n\r\n DATE;Detected;Score\r\n2.3.2026;Yes;0,5\r\n;;\r\n13.03.2026;NO;\r\n",
        "detected,date,score\nTRUE,3/2/26 14:05,50%\nFALSE,3/13/26,\n",
        'date,detected,score\n"March 2, 2026",1.0,.5\n13-Mar-26,0\n',
    ],
)
def test_a_spreadsheets_table_reads_as_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == [
        Case(date(2026, 3, 2), True, score=0.5),
        Case(date(2026, 3, 13), False),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("02/03/2026,1\n04/03/2026,0", 'line 2: the date "02/03/2026" is ambiguous'),
        ("13/03/2026,1\n03/14/2026,0", 'line 3: date is "03/14/2026"'),
        ("26-03-05,1", "ambiguous"),
        ("2026-03-02,1\n" * 30 + "2016-03-02,0", "line 32: 2016-03-02 is years from"),
        ("2026-03-02,maybe", 'line 2: detected is "maybe"'),
        ('2026-03-02,"1\n2026-03-03,0', "line 3: a quotation mark"),
        ("2026-03-02,1,0", "line 2: it has more cells"),
    ],
)
def test_what_could_be_misread_is_an_error(tmp_path, rows, message):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, f"date,detected\n{rows}")


@pytest.mark.parametrize(
    "text", ["caption\nA dam, broken\n", 'Tags,\ntags,caption\n,"A dam, broken"']
)
def test_a_lone_column_or_a_title_that_looks_like_one_is_read(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    columns = ["tags", "caption"]
    assert read_cases(tmp_path / "t.csv", columns, columns) == [Case(caption="a dam, broken")]


def test_editors_decisions_reach_the_command_the_page_and_the_metrics(desk):
    missed, last = picture(scenery(48, 48)), 35
    with serving() as server:
        editor = Editor(server, "Ada", "admin", server.desk_link)
        for day in range(last + 1):
            content = distinct(fake_photo() if day < 10 else missed, day)
            id = editor.check(content, caption="<b>Flood</b> at the dam")
            editor.post(f"/results/{id}/decision", data={"decision": "fake", "note": "#secret"})
    with open_store(Places(desk.home)).writing() as connection:
        earlier = JobRow.created_at - (last + 1 - JobRow.number) * 86_400
        connection.execute(update(JobRow).values(created_at=earlier))
    found = desk.json("monitor", "decay", "--plot", "decay.png")
    assert (found["fakes"], found["alert"]) == (36, True) and Path("decay.png").exists()
    with serving() as server:
        server.process.terminate()  # in the middle of its first fit
        assert server.process.wait(60) == 0
    with serving() as server:
        metrics = eventually(
            lambda: "retrain_due 1.0" in (t := server.http().get("/metrics").text) and t
        )
        [half_life] = re.findall(r"\nvouchdesk_recall_half_life_days (.+)", metrics)
        assert float(half_life) == pytest.approx(found["half_life_days"], rel=1e-3)
        own = server.http()
        own.post("/login", data={"name": "Ada", "password": PASSWORD})
        page, theirs = own.get("/insights").text, Editor(server, "Bo").get("/insights").text
    assert "is going stale" in page and "federated run" in page and "secret" in page
    assert found["summary"][1] in theirs and "secret" not in theirs
