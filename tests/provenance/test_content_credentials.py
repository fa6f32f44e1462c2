import csv
import io
import json
import struct
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import av
import c2pa
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from PIL import ExifTags, Image, PngImagePlugin

from awkward import heic
from footage import clip, genuine_clip, picture, portrait, shared
from vouchdesk import RefusedError
from vouchdesk_provenance.credentials.certificate import issue
from vouchdesk_provenance.credentials.context import offline_context
from vouchdesk_provenance.keys import to_pem
from vouchdesk_server.service import Service, Signing
from vouchdesk_server.settings import load_settings

PHOTO = picture(portrait(), "JPEG", quality=85)
IPTC = "http://cv.iptc.org/newscodes/digitalsourcetype/"
KEY = ec.generate_private_key(ec.SECP256R1())
AUTHORITY, LEAF = issue(KEY, "Camera Co", datetime.now(UTC) + timedelta(days=9))


def with_xmp(fields):
    rdf = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    body = f"<rdf:RDF {rdf}><rdf:Description {fields}/></rdf:RDF>"
    xmp = f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{body}</x:xmpmeta>'
    return picture(portrait(), "JPEG", quality=85, xmp=xmp.encode())


def declared(source_type):
    action = {"action": "c2pa.created", "digitalSourceType": IPTC + source_type}
    manifest = {"assertions": [{"label": "c2pa.actions", "data": {"actions": [action]}}]}
    signer, target = (
        c2pa.Signer.from_info(c2pa.C2paSignerInfo("es256", LEAF, to_pem(KEY), None)),
        io.BytesIO(),
    )
    c2pa.Builder(json.dumps(manifest), context=offline_context()).sign(
        signer, "image/jpeg", io.BytesIO(PHOTO), target
    )
    return target.getvalue()


@contextmanager
def listener():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.headers["Content-Type"])
            self.send_error(404)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", requests
        finally:
            server.shutdown()


def test_the_public_test_files(service):
    with shared("c2pa/EXPECTED.tsv").open() as table:
        rows = list(csv.reader(table, delimiter="\t"))[1:]
    assert len(rows) == 18
    states = {
        "NotFound": "absent",
        "Remote": "remote",
        "expired": "expired",
        "Invalid": "broken",
        "Valid": "unknown_signer",
    }
    for name, _, _, _, library, source_type, *_ in rows:
        with shared(f"c2pa/{name}").open("rb") as file:
            result = service.check(file)
        assert result.credentials.state == next(
            s for mark, s in states.items() if mark in library
        ), name
        assert result.credentials.source_types == source_type.split(), name
        assert (result.verdict == "likely_fake") == bool(source_type), name
        if "CIE-sig" in name:
            assert "ingredient: claimSignature.mismatch" in result.credentials.problems


@pytest.mark.parametrize(
    ("source_type", "use", "verdict"),
    [
        ("trainedAlgorithmicMedia", "whole", "likely_fake"),
        ("compositeWithTrainedAlgorithmicMedia", "partial", "inconclusive"),
        ("digitalCapture", "undeclared", "no_evidence"),
    ],
)
def test_a_signed_declaration_moves_the_verdict(service, source_type, use, verdict):
    result = service.check(io.BytesIO(declared(source_type)))
    assert (result.credentials.state, result.credentials.ai_use, result.verdict) == (
        "unknown_signer",
        use,
        verdict,
    )


def test_unsigned_or_broken_declarations_only_raise_doubt(service):
    unsigned = with_xmp(
        'xmlns:e="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
        f'e:DigitalSourceType="{IPTC}trainedAlgorithmicMedia"'
    )
    for content, state in (
        (unsigned, "absent"),
        (declared("trainedAlgorithmicMedia") + b"x", "broken"),
    ):
        result = service.check(io.BytesIO(content))
        assert (result.credentials.state, result.credentials.ai_use, result.verdict) == (
            state,
            "whole",
            "inconclusive",
        )


def test_a_signer_is_trusted_once_its_authority_is(desk, service, tmp_path):
    (tmp_path / "camera.pem").write_bytes(AUTHORITY)
    name = desk("publisher", "trust", "camera.pem").stdout.split()[-1]
    found = service.verify(io.BytesIO(declared("digitalCapture")))
    assert (found.credentials.state, found.credentials.signer, found.provenance.status) == (
        "trusted",
        "Camera Co",
        "unknown",
    )
    desk("publisher", "distrust", name)
    assert (
        service.verify(io.BytesIO(declared("digitalCapture"))).credentials.state == "unknown_signer"
    )


def test_a_remote_manifest_is_not_fetched(service):
    with listener() as (url, requests):
        content = with_xmp(f'xmlns:dcterms="http://purl.org/dc/terms/" dcterms:provenance="{url}"')
        assert service.verify(io.BytesIO(content)).credentials.state == "remote"
    assert requests == []


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "heic", "mp4"])
def test_a_credentialed_copy_is_trusted_and_registered(service, kind):
    content = {"mp4": genuine_clip, "heic": lambda: heic(portrait())}.get(
        kind, lambda: picture(portrait(), kind)
    )()
    signed = service.sign(io.BytesIO(content), c2pa_to=(copy := io.BytesIO()))
    result = service.check(copy)
    assert (result.credentials.state, result.provenance.status) == ("trusted", "verified")
    assert result.provenance.record == signed.credentialed_copy.record
    assert result.provenance.record.parent == signed.sha256


def located(kind):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (51.0, 30.0, 26.5), 3: "W", 4: (0.0, 7.0, 39.25)}
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><a exif:GPSLatitude="51,30.4417N"/></x:xmpmeta>'
    if kind == "HEIC":
        return heic(portrait(), exif=exif)
    return picture(portrait(), kind, exif=exif.tobytes(), **{"xmp": xmp} if kind == "JPEG" else {})


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIC"])
def test_a_copy_to_publish_has_its_pixels_and_no_position(service, kind):
    service.sign(original := io.BytesIO(located(kind)), c2pa_to=(copy := io.BytesIO()))
    before, after = Image.open(original), Image.open(copy)
    was, now = (each.getexif().get_ifd(ExifTags.IFD.GPSInfo) for each in (before, after))
    assert was[2][0] == 51 and not any(part.numerator for part in now[2] + now[4])
    assert b"30.4417" not in copy.getvalue() and before.tobytes() == after.tobytes()
    assert service.check(copy).credentials.state == "trusted"


@pytest.mark.parametrize("packed", [False, True])
def test_a_position_in_a_pngs_texts_goes_too(service, packed):
    jpeg, texts = Image.open(io.BytesIO(located("JPEG"))), PngImagePlugin.PngInfo()
    for name, source in (("exif", "exif"), ("APP1", "exif"), ("xmp", "xmp")):
        profile = f"\n{name}\n{len(jpeg.info[source]):8}\n{jpeg.info[source].hex()}\n"
        texts.add_text(f"Raw profile type {name}", profile, zip=packed)
    texts.add_itxt("XML:com.adobe.xmp", jpeg.info["xmp"].decode(), zip=packed)
    texts.add_text("exif:GPSLatitude", "51/1, 30/1, 53/2", zip=packed)
    texts.add_text("Author", "Desk 51", zip=packed)
    original = io.BytesIO(picture(portrait(), "PNG", pnginfo=texts))
    service.sign(original, c2pa_to=(copy := io.BytesIO()))
    before, after = Image.open(original), Image.open(copy)
    position, said = after.getexif().get_ifd(ExifTags.IFD.GPSInfo), after.text
    assert position[1] == "N" and not any(part.numerator for part in position[2] + position[4])
    assert said["Raw profile type APP1"][5:] == said["Raw profile type exif"][5:]
    assert b"00,00.0000N" in bytes.fromhex(said["Raw profile type xmp"].split("\n", 3)[3])
    assert "00,00.0000N" in said["XML:com.adobe.xmp"] and said["Author"] == "Desk 51"
    assert said["exif:GPSLatitude"] == "00/0, 00/0, 00/0" and before.tobytes() == after.tobytes()


def photoshops_copy_of(exif, name=b"\0\0"):
    return b"8BIM\x04\x22" + name + len(exif[6:]).to_bytes(4) + exif[6:]


@pytest.mark.parametrize(
    ("layout", "wrap"),
    [
        ("\n8bim\n{:8}\n{}\n", photoshops_copy_of),
        ("\n8bim\n{:8}\n{}\n", lambda exif: photoshops_copy_of(exif, b"\x03one")),
        ("exif {} \n{}\n", bytes),
        ("\ngeneric profile\n{:8}\n{}\n", bytes),
        ("\n\n{:8}\n{}\n", bytes),
        ("\r\nexif\r\n{:8}\r\n{}\r\n", bytes),
        ("\nexif\n{:8}\n{}\nand more", bytes),
    ],
)
def test_a_position_goes_from_a_raw_profile_of_any_layout(service, layout, wrap):
    profile = wrap(Image.open(io.BytesIO(located("JPEG"))).info["exif"])
    texts, degrees = PngImagePlugin.PngInfo(), struct.pack(">4I", 51, 1, 30, 1).hex()
    texts.add_text("Raw profile type other", layout.format(len(profile), profile.hex()))
    original = io.BytesIO(picture(portrait(), "PNG", pnginfo=texts))
    service.sign(original, c2pa_to=(copy := io.BytesIO()))
    was, now = (Image.open(each).text["Raw profile type other"] for each in (original, copy))
    assert degrees in was and degrees not in "".join(now.split())
    assert len("".join(now.split())) == len("".join(was.split()))


def test_a_position_goes_from_a_jpeg_that_has_only_photoshops_copy(service):
    exif, degrees = Image.open(io.BytesIO(located("JPEG"))).info["exif"], (51, 1, 30, 1)
    segment, plain = b"Photoshop 3.0\0" + photoshops_copy_of(exif), picture(portrait(), "JPEG")
    content = plain[:2] + b"\xff\xed" + (len(segment) + 2).to_bytes(2) + segment + plain[2:]
    service.sign(io.BytesIO(content), c2pa_to=(copy := io.BytesIO()))
    assert struct.pack(">4I", *degrees) in content
    assert struct.pack(">4I", *degrees) not in copy.getvalue()


@pytest.mark.parametrize("wrong", [(4, 1 << 20, 26), (9, 1, -16)], ids=["too long", "negative"])
def test_a_position_that_cannot_be_read_is_not_published(service, wrong):
    pointers = (struct.pack(">HHIi", ExifTags.IFD.GPSInfo, *each) for each in ((4, 1, 26), wrong))
    damaged = io.BytesIO(located("JPEG").replace(*pointers))
    with pytest.raises(RefusedError, match="GPS tags are damaged"):
        service.sign(damaged, c2pa_to=io.BytesIO())
    assert service.verify(damaged).provenance.status != "verified"


@pytest.mark.parametrize("muxing", [{}, {"movflags": "use_metadata_tags"}])
def test_a_clip_to_publish_has_no_position(service, muxing):
    def locate(stream):
        stream.container.metadata["location"] = "+51.5074-000.1278/"

    original = io.BytesIO(clip([portrait()] * 4, muxing=muxing, prepare=locate))
    service.sign(original, c2pa_to=(copy := io.BytesIO()))
    was, now = (av.open(io.BytesIO(each.getvalue())).metadata for each in (original, copy))
    assert "51.507" in was["location"] and not set(now["location"]) & set("123456789")


def test_our_copy_keeps_a_generators_declaration(service):
    generated, copy = io.BytesIO(declared("trainedAlgorithmicMedia")), io.BytesIO()
    service.sign(generated, said=Signing(override="An illustration"), c2pa_to=copy)
    assert service.check(copy).verdict == "likely_fake"


def test_the_publishers_certificate_and_timestamp_authority_are_used(desk, tmp_path):
    (tmp_path / "leaf.pem").write_bytes(LEAF)
    (tmp_path / "key.pem").write_bytes(to_pem(KEY))
    own = {"certificate": "leaf.pem", "key": "key.pem"}
    with listener() as (url, requests):
        service = Service(load_settings(c2pa=own | {"timestamp_url": url}))
        with pytest.raises(RefusedError, match="cannot be written"):
            service.sign(io.BytesIO(PHOTO), c2pa_to=io.BytesIO())
    assert (requests, service.ledger().entries) == (["application/timestamp-query"], 0)
    Service(load_settings(c2pa=own)).sign(io.BytesIO(PHOTO), c2pa_to=(copy := io.BytesIO()))
    assert service.verify(copy).credentials.signer == "Camera Co"
