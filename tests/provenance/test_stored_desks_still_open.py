"""Each folder in stored/ was written by a release. Add one for each new format, and edit none.

The keys in it are for this test alone. The media are scikit-image's public-domain samples.
"""

import io
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from desks import traced
from footage import picture
from vouchdesk import verify_receipt
from vouchdesk_server.service import Service
from vouchdesk_server.settings import load_settings

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())
pytestmark = pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.name)


def test_a_receipt_verifies_offline(stored):
    receipt, keys = ((stored / n).read_bytes() for n in ("photo.jpg.receipt", "publisher.pem"))
    found = verify_receipt(stored / "photo.jpg", receipt, keys).provenance
    assert (found.status, found.record.caption) == ("verified", "Eileen Collins, été 1998")


@pytest.mark.parametrize("way", ["left in place", "restored"])
def test_a_home_opens_whole_and_takes_new_records(stored, desk, way):
    if way == "restored":
        desk("ledger", "restore", stored / "backup.zip")
    else:
        with zipfile.ZipFile(stored / "backup.zip") as backup:
            backup.extractall(desk.home)
        shutil.copytree(stored / "checkpoints", desk.home / "checkpoints")
    service = Service(load_settings(key_passphrase="stored"))
    photo, crop, clip, withdrawn = (
        (stored / name).read_bytes()
        for name in ("photo.jpg", "crop.jpg", "clip.mp4", "withdrawn.jpg")
    )
    assert traced(service, photo).record.publisher == "Stored desk"
    assert traced(service, crop).record.parent == traced(service, photo).record.sha256
    assert traced(service, withdrawn).revocation.reason == "Wrong launch"
    assert traced(service, picture(Image.open(io.BytesIO(photo)))).status == "copy"
    assert traced(service, clip + b"\0\0\0\x08free").status == "copy"
    assert service.sign(io.BytesIO(picture(Image.new("RGB", (64, 64))))).created
    assert (service.audit().entries, service.audit().problems) == (7, [])
