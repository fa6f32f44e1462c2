import io

import pytest
import torch

from footage import fake_photo, genuine_photo, picture, portrait, swapped
from partners import labelled_folder
from vouchdesk_models.analyser import Analyser
from vouchdesk_models.pack import FACE_TRUNK, Pack
from vouchdesk_models.training.efficientnet import efficientnet_b0, pruned
from vouchdesk_models.training.export import from_pack


def test_a_small_pack_judges_faces_as_the_whole_does(desk, tmp_path):
    data = labelled_folder(tmp_path / "data", range(4))
    desk("models", "shrink", "small", "--faces-only", "--int8", "--data", data, "--tolerance", 0.1)
    small = Pack(tmp_path / "small")
    assert sum(map(len, small.read_all().values())) < 10e6
    ours, whole = Analyser.from_pack(small), Analyser.from_pack(Pack())
    for photo in (genuine_photo(), fake_photo()):
        [face], other = (each.analyse(io.BytesIO(photo)).findings for each in (ours, whole))
        assert face.logit == pytest.approx(other[0].logit, abs=0.5)
        assert face.calibration.logit_of(face.calibration.threshold) == pytest.approx(
            other[0].calibration.logit_of(other[0].calibration.threshold)
        )
    from_pack(small)


def test_pruning_drops_the_channels_that_add_nothing():
    torch.manual_seed(0)
    network, pictures = efficientnet_b0(), torch.randn(2, 3, 64, 64)
    with torch.no_grad():
        for name, weight in network.named_parameters():
            if name.endswith(("conv_pwl.weight", "conv_reduce.weight")) and weight.shape[1] > 32:
                weight[:, ::2] = 0
            if isinstance(
                norm := network.get_submodule(name.rpartition(".")[0]), torch.nn.BatchNorm2d
            ):
                norm.momentum = 1
        network(pictures)
        whole, cut = network.eval()(pictures), pruned(network, 0.5).eval()(pictures)
    assert whole.std() > 0.1 and torch.allclose(whole, cut, atol=1e-2)


@pytest.mark.thorough
def test_a_pruned_pack_is_written_only_if_it_is_as_accurate(desk, tmp_path):
    data = tmp_path / "data"
    for label, pixels in (("real", portrait()), ("fake", swapped())):
        for seed in range(40):
            (folder := data / label / f"source-{seed}").mkdir(parents=True)
            (folder / "a.jpg").write_bytes(picture(pixels[seed:, seed:], "JPEG", quality=92))
    command = ["models", "shrink", "cut", "--data", data, "--epochs", 1, "--steps-per-epoch", 1]
    ruinous = ["--prune", 0.9, "--faces-only"]  # or other checks would catch what it misses
    assert "No pack was written" in desk(*command, *ruinous, status=1).stderr
    assert not (tmp_path / "cut").exists()
    desk(*command, "--prune", 0.5, "--tolerance", 1)
    assert len(Pack(tmp_path / "cut").read(FACE_TRUNK)) < 0.65 * len(Pack().read(FACE_TRUNK))
    from_pack(Pack(tmp_path / "cut"))
