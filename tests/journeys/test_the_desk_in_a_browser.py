"""The picture desk's tasks, in real Chromium."""

import base64
import hashlib
import itertools
import re
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from awkward import heic
from editors import PASSWORD, Editor, browsing, choose, chromium, look
from footage import (
    clip,
    distinct,
    fake_photo,
    genuine_photo,
    head,
    picture,
    portrait,
    scenery,
    shared,
    swapped,
)
from servers import serving
from voices import BY_A_MODEL, VOICE_NOTE, spoken, synthetic, with_sound
from voices import saved as recorded
from vouchdesk import verify_receipt
from vouchdesk_models.media.voice import RATE

NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    env = {"VOUCHDESK_HOME": str(tmp_path_factory.mktemp("desk")), "VOUCHDESK_PUBLIC_VERIFY": "1"}
    with serving(env=env) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, site):
    with browsing(browser, site, Editor(site, f"editor {next(NUMBERS)}", "sign")) as page:
        yield page


def drop(page, content, name="photo.jpg"):
    page.goto("/")
    choose(page, {name: content})
    page.wait_for_url("**/results/*")


def test_the_first_admin_joins_and_invites_a_colleague_by_keyboard(browser, site):
    with browsing(browser, site) as page:
        page.goto("/history")
        expect(page.get_by_text("This desk has no account yet")).to_be_visible()
        look(page, "login")
        page.goto(site.desk_link)
        look(page, "join")
        page.get_by_label("Name").focus()
        for keys in ("admin", "Tab", PASSWORD, "Enter"):
            (page.keyboard.press if keys in ("Tab", "Enter") else page.keyboard.type)(keys)
        expect(page.get_by_role("heading", name="Can we publish this?")).to_be_visible()
        look(page, "check")
        page.get_by_role("link", name="People").press("Enter")
        page.get_by_role("button", name="Make a link").press("Enter")
        colleague = Editor(site, "night desk", link=page.locator("#link").input_value())
        page.goto("/people")
        look(page, "people")
        page.get_by_role("button", name="Remove").click()
        expect(page.get_by_text("night desk")).to_have_count(0)
        assert colleague.get("/").status_code == 401
        page.get_by_role("link", name="Account of admin").click()
        look(page, "account")
        page.get_by_role("button", name="Log out").click()
        page.wait_for_url("**/login")
        assert page.goto(site.desk_link).status == 404
        look(page, "failure")


def test_a_dropped_sideways_heic_gets_a_sentence_a_preview_and_error_rates(page):
    page.goto("/")
    page.evaluate(
        """(text) => {
            const dataTransfer = new DataTransfer();
            const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], "IMG_0001.HEIC"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        base64.b64encode(heic(portrait()[:384], quarter_turns=3)).decode(),
    )
    expect(page.locator(".verdict h1")).to_have_text(re.compile("^(No sign|Cannot tell)"))
    expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 512)
    expect(page.locator("#checks")).to_contain_text(
        re.compile(r"[\d.]+% of [\d,]+ similar genuine")
    )
    expect(page.locator("#checks")).to_contain_text("It needs moving pictures.")
    expect(page.get_by_alt_text("Heat map of face 1")).to_be_visible()
    look(page, "result-genuine")


def test_the_suspect_among_six_faces_comes_first_with_a_heat_map(page):
    tiles = [pixels[:256, 96:352].copy() for pixels in [portrait()] * 4 + [swapped(), scenery()]]
    tiles[5][80:170, 80:170] = head(90)
    drop(page, picture(np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])), "six.png")
    faces = page.locator(".faces > li")
    expect(faces.first.get_by_alt_text("Heat map")).to_be_visible()
    assert [text.split()[0] for text in faces.locator(".badge").all_inner_texts()] == [
        "Suspect",
        *["Score"] * 4,
        "Too",
    ]
    outline = page.locator(".outline.bad rect")
    assert 300 < float(outline.get_attribute("x")) < 384 < float(outline.get_attribute("y")) + 90
    look(page, "result-six")


def test_a_tiny_picture_gets_cannot_tell_and_why(page):
    drop(page, picture(head(72), "JPEG"))
    expect(page.locator(".verdict h1")).to_have_text(re.compile("Cannot tell: .*too small"))
    look(page, "result-tiny")


@pytest.mark.parametrize(
    ("saved", "source", "seconds"),
    [({}, "original", 180), ({"format": "mxf", "codec": "mpeg2video", "rate": 25}, "clip.mp4", 12)],
    ids=["mp4", "mxf"],
)
def test_the_timeline_jumps_to_the_suspect_seconds(page, saved, source, seconds):
    real, fake = portrait()[:256, 96:352], swapped()[:256, 96:352]
    rate, start = saved.get("rate", 2), seconds // 2
    frames = [fake if start <= at / rate < start + 3 else real for at in range(seconds * rate)]
    drop(page, clip(frames, **({"rate": rate} | saved)), "interview")
    page.locator("#timeline .chip").first.click()
    player = page.locator("#player")
    expect(player).to_have_js_property("readyState", 4)
    assert player.evaluate("(video) => video.currentTime") == pytest.approx(start, abs=0.1)
    assert player.evaluate("(video) => video.currentSrc").endswith(source)
    assert player.evaluate("(video) => video.duration") == pytest.approx(seconds, abs=0.6)
    expect(page.locator("#timeline").get_by_role("heading", name="Sound")).to_be_visible()
    if seconds < 60:
        page.get_by_text("The frames that counted most").click()
    else:
        expect(page.get_by_role("button", name="Work out heat maps")).to_be_visible()
    look(page, f"result-clip-{seconds}")


def test_the_sound_has_a_timeline_of_its_own_in_a_recording_and_in_a_clip(page):
    voice = np.concatenate([spoken()[: 5 * RATE], np.zeros(4 * RATE), synthetic()[: 5 * RATE]])
    still = clip([portrait()[:256, 96:352]] * 28, rate=2)
    for name, content in (
        ("note.opus", recorded(voice, VOICE_NOTE)),
        ("a.mp4", with_sound(still, voice)),
    ):
        with page.expect_response("**/spectrogram.jpg") as drawn:
            drop(page, content, name)
        assert drawn.value.ok
        page.locator("#timeline .lane", has_text="Synthetic speech").locator(".chip").click()
        expect(page.locator("#player")).to_have_js_property("readyState", 4)
        assert page.locator("#player").evaluate("(it) => it.currentTime") == pytest.approx(
            9, abs=0.1
        )
        look(page, f"result-{name}")
    expect(page.locator("#shares")).to_contain_text("Sound")


def test_words_are_checked_alone_or_with_a_file_and_stay_text(page):
    words = f"{BY_A_MODEL} <b>Bold</b>"
    for send in (
        lambda: page.get_by_role("button", name="Check this text alone").click(),
        lambda: choose(page, {"photo.jpg": genuine_photo()}),
    ):
        page.goto("/")
        page.get_by_label("Caption or post").fill(words)
        send()
        expect(page.locator("blockquote")).to_have_text(words)
        expect(page.locator("#checks")).to_contain_text("Machine-written text")
        look(page, f"result-words-{next(NUMBERS)}")
    expect(page.locator(".verdict .badge")).to_have_text("No evidence")


def test_an_animation_plays_and_has_a_timeline(page):
    first, *rest = (Image.fromarray(each[:256, 96:352]) for each in (portrait(), swapped()))
    drop(page, picture(first, "GIF", save_all=True, append_images=rest, duration=2000), "a.gif")
    expect(page.locator("#player")).to_have_js_property("videoWidth", 256)
    expect(page.locator("#timeline .lane").first).to_be_visible()


def test_a_folder_of_two_hundred_sorts_by_concern_past_a_corrupt_file(page, tmp_path):
    (wire := tmp_path / "wire").mkdir()
    for index in range(200):
        (wire / f"{index:03}.jpg").write_bytes(fake_photo() if index == 77 else genuine_photo())
    (wire / "005.jpg").write_bytes(genuine_photo()[:900])
    (wire / ".DS_Store").write_bytes(b"x")
    page.goto("/")
    page.locator("input[webkitdirectory]").set_input_files(wire)
    tally = "1 likely fake · 1 not checked · 198 no evidence"
    expect(page.locator("#tally")).to_have_text(tally)
    assert page.locator(".row .name").all_inner_texts()[:2] == ["wire/077.jpg", "wire/005.jpg"]
    look(page, "check-batch")
    page.get_by_role("link", name="wire/005.jpg").click()
    expect(page.locator(".verdict h1")).to_contain_text("damaged or cut short")
    page.go_back()
    expect(page.locator("#tally")).to_have_text(tally)
    page.goto("/queue")
    assert page.locator(".row .name").all_inner_texts() == ["wire/077.jpg", "wire/005.jpg"]
    look(page, "queue")
    page.goto("/history")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("Page 2 of 4")).to_be_visible()


def test_each_state_of_credentials_is_named(page, site, tmp_path):
    site.client().sign(picture(scenery(), "JPEG"), c2pa_to=tmp_path / "own.jpg")
    for path, state in {
        tmp_path / "own.jpg": "Trusted",
        shared("c2pa/adobe-20220124-A.jpg"): "Absent",
        shared("c2pa/adobe-20220124-E-dat-CA.jpg"): "Broken",
        shared("c2pa/adobe-20220124-C.jpg"): "Valid, unknown signer",
        shared("c2pa/ChatGPT_Image.png"): "Expired",
    }.items():
        drop(page, path.read_bytes())
        expect(page.locator("#origin .badge").last).to_have_text(state)
    expect(page.locator("#origin")).to_contain_text("was made with generative AI")


def test_an_overruled_result_leaves_the_queue_and_is_in_the_report_and_exports(page):
    content, note = distinct(fake_photo(), 9), "=1+1 <b>Retouched</b> by our Zürich studio"
    drop(page, content, "<img src=x>.jpg")
    expect(page.get_by_alt_text("Heat map of face 1")).to_be_visible()
    look(page, "result-fake")
    page.get_by_label("Genuine").check()
    page.get_by_label("Note").fill(note)
    page.get_by_role("button", name="Record decision").click()
    page.get_by_role("link", name="Report").click()
    expect(page.get_by_alt_text("Heat map of face 1")).to_be_visible()
    text, sha256 = page.locator("main").inner_text(), hashlib.sha256(content).hexdigest()
    assert all(
        part in text for part in (sha256, note, "Ruled genuine", "Likely fake", "<img src=x>")
    )
    assert re.search(r"made \d{4}-\d\d-\d\d", text) and re.search(r"Model\s+\d{4}\.", text)
    assert page.pdf().startswith(b"%PDF")
    look(page, "report")
    page.goto("/queue")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.goto("/history")
    page.get_by_label("Search").fill("ZURICH")
    page.get_by_role("button", name="Search").click()
    page.wait_for_url("**q=ZURICH*")
    expect(page.locator(".row")).to_have_count(1)
    look(page, "history")
    with page.expect_download() as table:
        page.get_by_role("link", name="Export CSV").click()
    assert f'"real","\'{note}"' in table.value.path().read_text("utf-8-sig")
    with page.expect_download() as data:
        page.get_by_role("link", name="Export training data").click()
    assert zipfile.ZipFile(data.value.path()).read(f"real/{sha256}.jpg") == content


def test_a_staff_photo_is_signed_traced_verified_by_a_reader_and_withdrawn(page, browser, site):
    exif = Image.Exif()
    exif.get_ifd(0x8825)[18] = "secret-datum"
    staff = picture(portrait(), "JPEG", quality=93, exif=exif)
    drop(page, picture(cv2.resize(swapped()[:400, 60:], None, fx=1.5, fy=1.5), "JPEG", quality=90))
    viral = page.url
    page.goto("/sign")
    choose(page, {"whistleblower.jpg": fake_photo()})
    page.get_by_role("button", name="Sign", exact=True).click()
    expect(page.get_by_role("alert")).to_have_text(re.compile("Not signed.*give a reason below"))
    look(page, "sign")
    choose(page, {"whistleblower.jpg": staff})
    page.get_by_label("Caption").fill("Before the launch")
    page.get_by_role("button", name="Sign", exact=True).click()
    page.wait_for_url("**/ledger/*")
    record = page.url
    look(page, "record")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the receipt").click()
    receipt, keys = download.value.path().read_bytes(), site.client().ledger().public_keys
    assert verify_receipt(staff, receipt, keys).provenance.status == "verified"
    assert not re.search("whistle|secret-datum", site.command("ledger", "entries"))

    page.goto(viral)
    page.get_by_role("button", name="Check again").click()
    expect(page.locator("#origin")).to_contain_text("Altered")
    page.get_by_role("slider").press("End")
    expect(page.locator(".compare")).to_have_css("--shown", "100%")
    page.get_by_role("slider").fill("36")
    look(page, "result-altered")

    with browsing(browser, site) as reader:
        reader.goto("/verify")
        choose(reader, {"saved.jpg": staff})
        expect(reader.locator("#answer .badge")).to_have_text("Verified")
        look(reader, "verify")
        page.goto(record)
        page.get_by_label("Reason").fill("The source is at risk")
        page.get_by_role("button", name="Withdraw").click()
        expect(page.locator(".verdict .badge")).to_have_text("Withdrawn")
        choose(reader, {"other.jpg": fake_photo()})
        expect(reader.locator("#answer .badge")).to_have_text("Not signed")
        choose(reader, {"saved.jpg": staff})
        expect(reader.locator("#answer .badge")).to_have_text("Withdrawn")
        assert "at risk" not in reader.content()
        assert {request.method for request in reader.requests} == {"GET"}
    page.goto("/ledger")
    assert page.locator(".row .badge").all_inner_texts()[:2] == ["Withdrawal", "Withdrawn"]
    look(page, "ledger")


def test_private_mode_agrees_with_the_server_and_sends_nothing(page, check):
    sideways, hidden = Image.Exif(), portrait().copy()
    sideways[0x0112] = 6
    hidden[66:176, 176:272] = cv2.GaussianBlur(hidden[66:176, 176:272], (0, 0), 3)
    photos = [
        genuine_photo(),
        picture(np.rot90(cv2.resize(portrait(), (1400, 1400))[:1100]), "JPEG", exif=sideways),
        picture(np.hstack([portrait(), swapped()])),
        picture(hidden),
        picture(scenery()),
        picture(head(72)),
        picture(cv2.resize(portrait()[50:190, 160:290], None, fx=26, fy=26), "JPEG"),
        fake_photo(),
    ]
    page.goto("/private")
    expect(page.locator("#state")).to_contain_text("works offline")
    page.context.set_offline(True)
    asked, answer = len(page.requests), page.locator("#answer")
    choose(page, {"cut.jpg": genuine_photo()[:20_000]})
    expect(page.get_by_role("alert")).to_contain_text("damaged")
    for at, content in enumerate(photos):
        choose(page, {f"{at}.jpg": content})
        expect(page.locator("#about")).to_contain_text(f"{at}.jpg")
        served = check(content)
        assert answer.get_attribute("data-verdict") == served.verdict, at
        score = answer.get_attribute("data-score")
        assert (None if score == "null" else float(score)) == pytest.approx(served.score, abs=0.05)
    assert len(page.requests) == asked
    look(page, "private")
