import io

import cv2
import numpy as np
import pytest
import skimage.data

import resharing
from desks import traced
from footage import FACE_CENTRE, clip, picture, portrait, scenery, swapped
from vouchdesk import RefusedError
from vouchdesk_provenance.matching.references import References
from vouchdesk_server.service import Service, Signing
from vouchdesk_server.settings import load_settings

FACE = (178, 66, 92, 112)


@pytest.fixture
def signed(service):
    for pixels in (portrait(), skimage.data.coffee(), skimage.data.chelsea()):
        service.sign(io.BytesIO(picture(pixels)))
    return service


def jpeg(pixels):
    return picture(np.ascontiguousarray(pixels), "JPEG", quality=75)


def covers(box, point):
    return 0 < point[0] - box.left < box.width and 0 < point[1] - box.top < box.height


@pytest.mark.parametrize(
    "way", ["crop", "resize", "mirror", "border", "screenshot", "recompress", "reshare"]
)
def test_a_reshare_is_a_copy_and_never_verified(signed, way):
    for seed, pixels in enumerate([portrait(), skimage.data.coffee()] * 2):
        found = traced(signed, jpeg(getattr(resharing, way)(pixels, np.random.default_rng(seed))))
        assert (found.status, found.record.index) == ("copy", seed % 2)


@pytest.mark.parametrize(
    "grade",
    [
        lambda p: 255 * (p / 255) ** 0.7,
        lambda p: p * 0.8 + [20, 10, 0],
        lambda p: p.mean(2, keepdims=True).repeat(3, 2),
    ],
    ids=["brighter", "warmer", "grey"],
)
def test_a_filter_over_the_whole_picture_is_no_alteration(signed, grade):
    assert traced(signed, jpeg(grade(portrait()).astype(np.uint8))).status == "copy"


def test_a_swapped_face_is_boxed_in_the_copys_own_pixels(signed):
    result = signed.check(
        io.BytesIO(jpeg(cv2.resize(swapped()[:400, 60:][:, ::-1], None, fx=2, fy=2))), explain=True
    )
    match = result.provenance.match
    [change] = match.changes
    assert (result.provenance.status, change.kind, match.mirrored) == (
        "altered",
        "face_replaced",
        True,
    )
    assert covers(change.box, (2 * (512 - FACE_CENTRE[0]), 2 * FACE_CENTRE[1]))
    assert change.box.width < 240
    assert (result.verdict, "signed original" in result.summary) == ("likely_fake", True)
    assert cv2.imdecode(np.frombuffer(match.side_by_side, np.uint8), 1).shape[1] > 1500


@pytest.mark.parametrize("edit", [*resharing.HONEST_EDITS, resharing.patch])
def test_an_honest_edit_is_altered_and_accuses_no_face(signed, edit):
    for seed in range(4):
        found = traced(signed, jpeg(edit(portrait(), FACE, np.random.default_rng(seed))))
        assert found.status == "altered"
        assert "face_replaced" not in [change.kind for change in found.match.changes]


def test_a_signed_rendition_is_preferred_to_the_picture_that_it_alters(signed):
    masked = resharing.pixelate(portrait(), FACE, np.random.default_rng(0))
    record = signed.sign(io.BytesIO(picture(masked))).provenance.record
    found = traced(signed, jpeg(masked))
    assert (found.status, found.record) == ("copy", record)


def test_the_genuine_picture_is_not_accused_by_a_signed_fake(service):
    service.sign(io.BytesIO(picture(swapped())), said=Signing(override="Shown as an example"))
    result = service.check(io.BytesIO(jpeg(portrait())))
    assert (result.provenance.status, result.verdict) == ("altered", "inconclusive")


def test_strangers_blanks_and_slivers_match_nothing(signed):
    logo = scenery()
    logo[:130, :130] = portrait()[330:460, 110:240]
    for pixels in (
        scenery(),
        logo,
        np.zeros((300, 300, 3), "u1"),
        portrait()[:1, :1],
        portrait()[:2],
        portrait()[:, :9],
    ):
        assert traced(signed, picture(pixels)).status == "unknown"
        assert signed.sign(io.BytesIO(picture(pixels))).created or pixels is logo
        References(load_settings().places.references).drop(
            traced(signed, picture(pixels)).record.sha256
        )


def test_a_dropped_reference_is_gone_from_the_disk(desk, service):
    sha256 = service.sign(io.BytesIO(picture(portrait()))).sha256
    references = References(desk.home / "references.sqlite")
    [frame] = references.frames(sha256)
    assert "Deleted" in desk("ledger", "drop-reference", sha256).stdout
    assert frame.jpeg[5000:5040] not in (desk.home / "references.sqlite").read_bytes()
    assert traced(service, jpeg(portrait())).status == "unknown"
    assert traced(service, picture(portrait())).status == "verified"


def test_references_can_be_turned_off(desk):
    Service(load_settings(keep_references=False)).sign(io.BytesIO(picture(portrait())))
    assert not (desk.home / "references.sqlite").exists()


def test_a_copy_of_a_withdrawn_picture_is_revoked(signed):
    signed.revoke(traced(signed, picture(portrait())).record.sha256, "Staged")
    found = traced(signed, jpeg(portrait()))
    assert (found.status, found.revocation.reason, found.match.changes) == ("revoked", "Staged", [])


def test_a_clip_that_shows_a_signed_picture_is_not_its_copy(signed):
    assert traced(signed, clip([portrait()] * 30)).status == "unknown"


@pytest.mark.parametrize("hidden_in", ["copy", "original"])
@pytest.mark.parametrize("sigma", [2.5, 4, None])
def test_hiding_a_source_accuses_neither_picture(service, hidden_in, sigma):
    left, top, width, height = FACE
    blurred, face = portrait().copy(), np.s_[top : top + height, left : left + width]
    if sigma:
        blurred[face] = cv2.GaussianBlur(blurred[face], (0, 0), sigma)
    else:
        blurred = resharing.pixelate(blurred, FACE, np.random.default_rng(0))
    original, copy = (portrait(), blurred) if hidden_in == "copy" else (blurred, portrait())
    service.sign(io.BytesIO(jpeg(original)))
    result = service.check(io.BytesIO(jpeg(copy)))
    assert (result.verdict, result.provenance.status) == ("inconclusive", "altered")


@pytest.mark.parametrize("margin", [20, 200])
def test_a_caption_bar_at_the_edge_shows_inside_a_border(signed, margin):
    captioned = portrait().copy()
    captioned[435:] = (200, 0, 0)
    cv2.putText(captioned, "PRESIDENT RESIGNS", (10, 485), 0, 1.2, (255,) * 3, 3)
    page = np.pad(captioned, ((margin,) * 2, (margin,) * 2, (0, 0)), constant_values=255)
    assert traced(signed, jpeg(page)).status == "altered"


def test_a_strangers_receipt_does_not_hide_a_swap(signed, tmp_path, monkeypatch):
    monkeypatch.setenv("VOUCHDESK_HOME", str(tmp_path / "stranger"))
    fake, stranger = jpeg(swapped()), Service(load_settings())
    receipt = stranger.sign(io.BytesIO(fake), said=Signing(override="Mine")).receipt
    assert traced(signed, fake, receipt=receipt).status == "altered"


def test_a_copy_of_a_withdrawn_picture_is_not_signed_by_accident(service):
    service.revoke(service.sign(io.BytesIO(picture(scenery()))).sha256, "Staged")
    with pytest.raises(RefusedError, match="now revoked"):
        service.sign(io.BytesIO(jpeg(scenery())))


def test_a_credentialed_copy_keeps_no_reference_of_its_own(service, desk):
    original = service.sign(io.BytesIO(jpeg(scenery())), c2pa_to=(copy := io.BytesIO()))
    service.sign(copy)
    desk("ledger", "drop-reference", original.sha256)
    assert traced(service, picture(scenery())).status == "unknown"
