"""The GPU's code, run on the CPU by other array libraries, against numpy's."""

from importlib.util import find_spec

import numpy as np
import pytest
from helpers import SMALL, demo_rows, need, pairs, recipe, write_sheet

from isogloss.devices import Device, device_named
from isogloss.gmm.diagonal import DiagonalGmm
from isogloss.gmm.ivector_training import train_extractor
from isogloss.gmm.statistics import Statistics
from isogloss.gmm.statistics_files import StoredStatistics, collected
from isogloss.io.tables import read_table

RNG = np.random.default_rng(0)
UTTERANCES = [(RNG.normal(size=(60, 5)) + RNG.normal(size=5) / 2).astype(np.float32) for _ in range(40)]


def gmm(size):
    return DiagonalGmm(np.full(size, 1 / size), RNG.normal(size=(size, 5)), RNG.uniform(0.3, 1, (size, 5)))


def ivectors(ubm, statistics=None):
    held = Statistics.collect(ubm, UTTERANCES)
    found = train_extractor(statistics or held, 6, 3, "svd", 0).extract(held, [3, 6])
    return held.offsets, *(vectors * np.sign(vectors[0]) for vectors in found)


def need_torch():
    need(find_spec("torch") and find_spec("array_api_compat"), "this needs the extra [gpu]")


@pytest.mark.parametrize("size", [8, 512])
@pytest.mark.parametrize("library", ["array_api_strict", pytest.param("torch", marks=pytest.mark.slow)])
def test_another_library_gives_numpys_results(monkeypatch, library, size):
    if library == "torch":
        need_torch()
        device = device_named("torch-cpu")
    else:
        import array_api_strict

        device = Device(array_api_strict, array_api_strict.Device("CPU_DEVICE"))
    wanted = ivectors(ubm := gmm(size))
    monkeypatch.setattr("isogloss.devices.device_named", lambda name: device)
    for ours, theirs in zip(wanted, ivectors(ubm), strict=True):
        np.testing.assert_allclose(theirs, ours, atol=3e-3)


def test_statistics_on_disk_train_the_same_extractor(monkeypatch, tmp_path):
    wanted = ivectors(ubm := gmm(8))
    monkeypatch.setattr("isogloss.gmm.statistics_files.MOST_HELD", 7)
    monkeypatch.setattr("isogloss.gmm.statistics_files.UTTERANCES_PER_BLOCK", 9)
    with collected(ubm, ((f"u{number}", frames) for number, frames in enumerate(UTTERANCES)), tmp_path) as stored:
        assert isinstance(stored, StoredStatistics) and list(map(len, stored.batches())) == [9, 9, 9, 9, 4]
        for ours, theirs in zip(wanted, ivectors(ubm, stored), strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-3)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_recipe_on_the_other_library_and_a_missing_gpu(tmp_path):
    need_torch()
    words, found = ["--corpus", write_sheet(tmp_path / "labels.csv", demo_rows()), *SMALL, "--stop-stage", "5"], []
    for device in ("cpu", "torch-cpu"):
        recipe(tmp_path / device, *words, "--device", device)
        vectors = next((tmp_path / device).glob("splits/folds-1+2/*/*/ivector-8/ivector.scp"))
        found.append(np.array([vector for _, vector in read_table(f"scp:{vectors}")]))
    assert 0 < abs(found[0] @ found[0].T - found[1] @ found[1].T).max() < 0.05
    assert pairs(tmp_path / "cpu/fusion/utt2hyp") == pairs(tmp_path / "torch-cpu/fusion/utt2hyp")
    refusal = recipe(tmp_path / "cuda", *words, "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}, ok=False).stderr
    assert "needs an NVIDIA GPU" in refusal and not (tmp_path / "cuda/data").exists()
