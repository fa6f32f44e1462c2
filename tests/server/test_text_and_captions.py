import io
import json
import shutil
from dataclasses import replace

import pytest

from footage import genuine_photo, shared
from servers import json_lines, run
from voices import BY_A_MODEL, BY_A_PERSON, named
from vouchdesk import MediaError, RefusedError
from vouchdesk import results as r
from vouchdesk_models.pack import SHIPPED
from vouchdesk_provenance.credentials.reader import read_credentials
from vouchdesk_server.captions import contradictions
from vouchdesk_server.service import Asking, Service, Signing
from vouchdesk_server.settings import load_settings

RECORD = r.Record(
    *(
        "id",
        0,
        "hash",
        1,
        "image",
        "2024-03-05T10:00:00Z",
        "key",
        "The Courier",
        "no_evidence",
        "1",
    ),
    *(None, "Zoë Roe/Associated Press", None, None),
)
SIGNED = r.Provenance(r.Status.VERIFIED, RECORD)


def test_a_text_gets_the_same_verdict_through_every_interface(server, client, tmp_path):
    (post := tmp_path / "Post.TXT").write_text(BY_A_MODEL, encoding="utf-8-sig")
    with server.http() as http:
        results = [
            client.check_text(BY_A_MODEL).to_dict(),
            client.check(post).to_dict(),
            client.wait(client.submit(post).id).checked.to_dict(),
            http.post("/v1/check", files={"text": (None, BY_A_MODEL)}).json(),
            http.post("/v1/check", files={"file": (post.name, post.read_bytes())}).json(),
            *json_lines(run("check", post, "--json")),
            *json_lines(run("check", "--text", BY_A_MODEL, "--json", "--server", server.address)),
        ]
    assert len(results) == 7 and len({each["score"] for each in results}) == 1
    said = {(each["media_type"], each["verdict"], each["manipulation"]) for each in results}
    assert said == {("text", "inconclusive", None)}, "the shipped text check is advisory"
    assert client.check_text(BY_A_PERSON).score < 0.5 < 0.8 < results[0]["score"]
    with pytest.raises(MediaError, match="not a picture"):
        client.check(BY_A_MODEL.encode())


@pytest.mark.parametrize(
    "disguise",
    [
        lambda text: text.replace(". ", ".\r\n\r\n").replace(" ", "\u00a0"),
        lambda text: text.replace("'", "\u2019").replace("e", "e\u200b").replace("t", "t\u00ad"),
        lambda text: text.replace("o", "\u043e").replace("a", "\u0430"),
        lambda text: text.replace("i", "\uff49"),
    ],
    ids=["spacing", "invisible", "look-alike", "full-width"],
)
def test_how_a_text_was_typed_changes_nothing(client, disguise):
    assert client.check_text(disguise(BY_A_MODEL)).score == client.check_text(BY_A_MODEL).score


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Fire downtown! https://example.org/a", "too short"),
        ("Le président est arrivé à Paris pour le sommet de lundi.", "seems to be French"),
        ("Президент прибыл в Москву на саммит в понедельник", "seems to be Russian"),
        ("总统周一抵达北京参加峰会", "seems to be Chinese"),
    ],
)
def test_short_and_foreign_texts_are_skipped_with_the_reason(client, text, why):
    result = client.check_text(text)
    assert (result.verdict, result.score) == ("inconclusive", None)
    assert why in result.summary and why in result.checks[0].skipped


def test_a_text_check_that_counts_accuses_a_text_and_no_picture(desk, tmp_path):
    manifest = shutil.copytree(SHIPPED, tmp_path / "pack") / "pack.json"
    fields = json.loads(manifest.read_bytes())
    fields["levels"]["text"]["checks"]["text"]["advisory"] = False
    manifest.write_text(json.dumps(fields))
    service = Service(load_settings(pack=manifest.parent))
    alone = service.check(io.BytesIO(BY_A_MODEL.encode()), asking=Asking(as_text=True))
    assert (alone.verdict, alone.manipulation) == ("likely_fake", "machine_text")
    worded = service.check(io.BytesIO(genuine_photo()), asking=Asking(BY_A_MODEL))
    assert worded.verdict == "no_evidence"
    assert [each.part for each in worded.shares] == ["picture", "text"]


def test_a_text_that_cannot_be_read_is_refused_with_the_cause(client, tmp_path):
    for content, why in (
        ("é".encode("utf-16"), "UTF-8"),
        (b" \n", "empty"),
        (b"a " * 10**6, "limit"),
    ):
        (tmp_path / "post.txt").write_bytes(content)
        with pytest.raises(MediaError, match=why):
            client.check(tmp_path / "post.txt")


def test_a_caption_is_scored_and_never_accuses_or_sticks_to_its_file(client):
    photo = genuine_photo() + b"captioned"
    worded, plain = client.check(photo, caption=BY_A_MODEL), client.check(photo, caption=" ")
    job = client.wait(client.submit(photo, caption=BY_A_MODEL).id)
    assert worded.verdict == plain.verdict == "no_evidence" and job.checked == worded
    assert named(worded, "text").score > named(worded, "text").threshold
    assert worded.score == plain.score
    assert [each.part for each in plain.shares] == ["picture"] and plain.caption is None
    with pytest.raises(RefusedError, match="4,000"):
        client.check(photo, caption="word " * 1000)


def test_a_caption_that_belies_the_signed_record_leaves_the_file_in_doubt(service):
    file = io.BytesIO(genuine_photo())
    service.sign(file, said=Signing("At Houston on 5 March 1999.", "NASA"))
    wrong = service.check(file, asking=Asking("In orbit, July 4, 2021. Photo: Reuters"))
    assert (wrong.verdict, len(wrong.contradictions)) == ("inconclusive", 2)
    assert "July 4, 2021" in wrong.summary and "5 March 1999" in wrong.summary
    assert service.check(file, asking=Asking("March 1999. (NASA)")).verdict == "no_evidence"


@pytest.mark.parametrize(
    ("caption", "belied"),
    [
        ("Floods in Leeds on 9 June 2026.", "9 June 2026"),
        ("Floods in Leeds, Sept. 3rd, 2025", "Sept. 3rd, 2025"),
        ("Pictured in 2026 at home", "Pictured in 2026"),
        ("Leeds, 2025-01-31", "2025-01-31"),
        ("Leeds, 31.01.2025", "31.01.2025"),
        ("Floods. Photo: John Doe/Reuters", "John Doe/Reuters"),
        ("Floods. (AFP Photo/John Doe)", "John Doe"),
        ("Floods. © Getty Images", "Getty"),
        ("Floods. (Sam Poe/Getty Images)", "Sam Poe/Getty Images"),
        ("Police search for survivors on 9 June 2026", "9 June 2026"),
        ("Floods in Leeds on 6 March 2024.", None),
        ("Floods in Leeds on 1 May 2019.", None),
        ("Leeds, 03/05/2024", None),
        ("Leeds, 31/02/2026", None),
        ("The mayor, who resigned on 9 June 2026.", None),
        ("Stands go up ahead of the final on 9 June 2026.", None),
        ("File photo. The mayor resigned on 9 June 2026.", None),
        ("Floods. PHOTO: ZOE ROE", None),
        ("Floods. (AP Photo/Staff)", None),
        ("Floods. Credit: The Courier", None),
        ("Floods. Photo: Jo Bloggs for AP", None),
        ("Floods. Photo: courtesy of Zoë Roe", None),
        ("Video: Minister resigns after row", None),
        ("Talks between NATO/European Union", None),
        ("A poster for the 7 May 2026 election", None),
        ("Leeds, 1-7 March 2024", None),
        ("A visitor looks at a picture by Claude Monet.", None),
    ],
)
def test_dates_and_credits_are_held_against_the_record(caption, belied):
    found = contradictions(caption, SIGNED, r.NO_CREDENTIALS)
    assert [belied in each for each in found] == [True] if belied else not found
    assert not contradictions(caption, replace(SIGNED, status=r.Status.UNTRUSTED), r.NO_CREDENTIALS)


def test_dates_and_credits_are_held_against_real_credentials(tmp_path):
    read = [
        read_credentials(io.BytesIO(p.read_bytes()), tmp_path)
        for p in sorted(shared("c2pa").rglob("*.jp*g"))
    ]
    dated, credited = (
        next(each for each in read if getattr(each, name)) for name in ("captured_on", "creators")
    )
    unsigned = r.Provenance(r.Status.UNKNOWN)
    assert dated.captured_on in contradictions("Taken on 1 May 2001", unsigned, dated)[0]
    assert not contradictions(f"Taken on {dated.captured_on}", unsigned, dated)
    assert credited.creators[0] in contradictions("Photo: Zoë Roe", unsigned, credited)[0]
    assert not any(each.creators for each in read if each.state == "broken")
