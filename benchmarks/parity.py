"""AUC of the served ONNX model beside the same pack loaded back into torch.

Usage: parity.py DATA [SET...]
"""

import sys
from pathlib import Path

import torch

from vouchdesk_models.analyser import Analyser
from vouchdesk_models.checks.faces import FaceCheck
from vouchdesk_models.pack import Pack
from vouchdesk_models.training.evaluate import report, select
from vouchdesk_models.training.export import TorchFaceModel, from_pack
from vouchdesk_models.training.scoring import score_files


def main(data: str, *sets: str) -> None:
    torch.set_num_threads(1)
    pack, items = Pack(), select(Path(data), None, sets)
    face = pack.manifest.face
    checks = (FaceCheck.from_pack(pack), FaceCheck(TorchFaceModel(from_pack(pack)), face))
    served, loaded = (score_files(Analyser([check]), items, "Checking") for check in checks)
    reports = (report(results, face.calibration) for results in (served, loaded))
    for onnx, eager in zip(*reports, strict=True):
        print(f"{onnx.set}: AUC {onnx.auc:.4f} in ONNX, {eager.auc:.4f} in torch")
    gaps = [abs(a.logit - b.logit) for a, b in zip(served, loaded, strict=True) if a.logit]
    print(f"Largest difference in a file's logit: {max(gaps):.1e}, over {len(gaps)} files")


if __name__ == "__main__":
    main(*sys.argv[1:])
