import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from footage import head, swaying
from vouchdesk_models.checks.faces import FaceCheck
from vouchdesk_models.errors import PackError
from vouchdesk_models.pack import CARD, FACE_TAIL, MANIFEST, SHIPPED, Pack
from vouchdesk_models.runtime import Network
from vouchdesk_models.training.export import TorchFaceModel, from_pack
from vouchdesk_models.training.features import load_features


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "pack")


def test_a_changed_byte_is_refused(copy):
    content = bytearray((copy / FACE_TAIL).read_bytes())
    content[5000] ^= 1
    (copy / FACE_TAIL).write_bytes(content)
    with pytest.raises(PackError, match="does not match its hash"):
        FaceCheck.from_pack(Pack(copy))


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [('{"format": 99}', "newer"), ("[", "not a pack"), ('{"format": 1}', "not a pack")],
)
def test_a_bad_manifest_is_refused(copy, manifest, cause):
    (copy / MANIFEST).write_text(manifest)
    with pytest.raises(PackError, match=cause):
        Pack(copy)


def test_the_shipped_pack_is_whole_and_within_budget():
    manifest = json.loads((SHIPPED / MANIFEST).read_text())
    assert {path.name for path in SHIPPED.iterdir()} == {MANIFEST, CARD, *manifest["files"]}
    assert sum(path.stat().st_size for path in SHIPPED.parent.rglob("*")) < 35e6
    assert not manifest["face"]["calibration"]["advisory"]


@pytest.mark.parametrize("frames", [1, 2, 4, 7])
def test_torch_gives_the_served_answers(frames):
    crops = np.stack(list(swaying(head(Pack().manifest.face.crop_size), frames)))
    served = FaceCheck.from_pack(Pack()).model(crops)
    assert np.append(*TorchFaceModel(from_pack(Pack()))(crops)) == pytest.approx(
        np.append(*served), abs=2e-3
    )


def test_the_tail_explains_itself_and_passes_its_regression_set():
    stored = load_features(Pack())
    unseen = ~stored.trained_on
    tail = Network(Pack().read(FACE_TAIL))
    logits, attention, maps = tail(
        stored.features[unseen], "frame_logits", "attention", "feature_map"
    )
    assert roc_auc_score(stored.fake[unseen], logits) > 0.85
    assert attention.sum() == pytest.approx(1, abs=1e-4)
    assert maps.shape[2:] == stored.features.shape[2:]
    assert stored.trained_on.sum() > 100
