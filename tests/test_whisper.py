"""Whisper: our encoder against transformers', and recipes on a few files with whisper-base."""

import json
import shutil
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import command, demo_rows, need, recipe, run, speech, table, write_sheet

from isogloss.encoders.whisper.weights import store_encoder
from isogloss.errors import InputError
from isogloss.extras import EXTRAS
from isogloss.io.tables import read_table
from isogloss.links.chain import Tree


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    need(all(map(find_spec, EXTRAS["whisper"])), "these need the extra [whisper]: pip install -e '.[whisper]'")
    folder = tmp_path_factory.mktemp("whisper")
    store_encoder("base", "", 2, folder)
    return folder


def test_a_plain_install_imports_none_of_it_and_says_what_to_install(monkeypatch):
    probe = "import isogloss, isogloss.stages.scoring, isogloss.stages.export, sys"
    probe += "; isogloss.load('gender'); print(*sys.modules)"
    assert set(run(sys.executable, "-c", probe).stdout.split()).isdisjoint(
        name for extra in EXTRAS.values() for name in extra
    )
    monkeypatch.setattr("isogloss.extras.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install .*\[whisper\]"):
        Tree(["whisper-base-2"], 16000)


@pytest.mark.slow
def test_the_frames_equal_transformers(weights):
    need(
        find_spec("transformers") and find_spec("torch"),
        "this compares with transformers: pip install torch transformers",
    )
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    from isogloss.encoders.whisper.encoder import Encoder

    samples = np.resize(speech() / np.float32(32768), 30 * 16000)
    mel = WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt").input_features
    with torch.inference_mode():
        wanted = (
            WhisperModel.from_pretrained("openai/whisper-base").encoder(mel, output_hidden_states=True).hidden_states
        )
    for layer, found in zip((1, 2), Encoder(weights, [2, 1])(samples), strict=True):
        np.testing.assert_allclose(found, wanted[layer][0].numpy(), atol=2e-3)


@pytest.mark.slow
def test_any_length_and_level(weights):
    from isogloss.encoders.whisper.encoder import Encoder

    encoder, samples = Encoder(weights, [1]), speech(rate=8000).astype(np.float32)

    def frames(audio):
        return encoder.frames(audio, 8000, 2, lambda seconds: seconds >= 0)[1]

    assert frames(samples[:1600]).shape == (5, 512) and len(frames(np.resize(samples, 8000 * 70))) in range(1747, 1751)
    assert len(frames(np.resize(samples, 8000 * 900))) <= 7500
    np.testing.assert_allclose(frames(samples / 50), frames(samples), atol=0.02)
    with pytest.raises(InputError, match="no layer 3"):
        Encoder(weights, [3])


@pytest.mark.slow
def test_a_folder_of_other_things_is_refused(weights, tmp_path):
    shutil.copy(weights / "config.json", tmp_path)
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(InputError, match="never a pickle"):
        store_encoder("own", str(tmp_path), 1, tmp_path / "out")
    (tmp_path / "model.safetensors").write_bytes((weights / "model.safetensors").read_bytes()[:100_000])
    with pytest.raises(InputError, match="cannot read"):
        store_encoder("own", str(tmp_path), 1, tmp_path / "out")


@pytest.mark.slow
def test_the_base_recipe_and_its_model_with_no_network(weights, tmp_path):
    rows, exp = demo_rows(speakers=4), tmp_path / "exp"
    recipe(
        exp,
        "--corpus",
        write_sheet(tmp_path / "labels.csv", rows[:8]),
        "--config",
        "conf/whisper-base.conf",
        "--protocols",
        "full",
    )
    assert any("/pool/" in row["system"] for row in table(exp / "results.tsv"))
    values = sum(frames.size for _, frames in read_table(f"scp:{exp}/feats/whisper-base-4/feats.scp"))
    assert sum(path.stat().st_size for path in exp.glob("feats/whisper-base-4/parts/feats*.ark")) < 1.2 * values
    model = (exp / "model").rename(tmp_path / "moved")
    shutil.rmtree(exp)
    source = json.loads((model / "model.json").read_text())["encoders"]["whisper-base"]
    assert source["source"] == "openai/whisper-base" and len(source["revision"]) == 40
    said = command(
        "classify", model, rows[0]["path"], rows[7]["path"], env={"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    )
    assert [line.split("\t")[1] for line in said.stdout.splitlines()[1:]] == [rows[0]["accent"], rows[7]["accent"]]


@pytest.mark.slow
def test_gender_with_weights_from_a_folder(weights, tmp_path):
    rows = [row | {"fold": ""} for row in demo_rows(speakers=4)]
    words = [
        "--config",
        "conf/whisper-base.conf",
        "--whisper",
        "whisper-own-1",
        "--whisper-folder",
        weights,
        "--copies",
        "1",
        "--folds",
        "3",
    ]
    recipe(tmp_path / "exp", "--corpus", write_sheet(tmp_path / "labels.csv", rows), *words, name="timit-gender")
    assert {row["system"] for row in table(tmp_path / "exp/results.tsv")} == {
        "fusion",
        "networks",
        "whisper-own-1/pool/standardise/logistic-0.01",
    }
    assert "sha256:" in (tmp_path / "exp/model/model.json").read_text()
    assert command("classify", tmp_path / "exp/model", rows[0]["path"]).stdout.split()[-2] == rows[0]["gender"][0]


@pytest.mark.slow
def test_windows_in_bytes_at_any_length_are_cached_and_encoded_once(weights, tmp_path, monkeypatch):
    from isogloss.encoders.cache import prune
    from isogloss.encoders.whisper.encoder import Encoder
    from isogloss.links.chain import open_front_ends
    from isogloss.speech.screening import heard
    from isogloss.stages.excerpts import EXCERPTS

    (tmp_path / "whisper-own").symlink_to(weights)
    nodes = Tree(["whisper-own-2-window=8-bits=8", "whisper-own-2-window=8"], 16000).ends
    open_front_ends(nodes, tmp_path)
    quick, exact = (node.link for node in nodes)
    whole = heard(np.hstack([speech(1), np.zeros(64000), speech(2), speech(3)], dtype=np.float32), 16000).trimmed
    wanted, quick.cache = exact.apply(whole).values, tmp_path / "cache"
    heard_seconds, encode = [], Encoder._encoded
    monkeypatch.setattr(
        Encoder, "_encoded", lambda *given: heard_seconds.append(len(given[1]) / 16000) or encode(*given)
    )
    frames = quick.apply(whole)
    assert 1e-4 < np.median(np.linalg.norm(frames.values - wanted, axis=1) / np.linalg.norm(wanted, axis=1)) < 0.1
    assert (
        len(quick.places(whole, frames)) == len(frames.values) and sum(heard_seconds) < len(whole.samples) / 16000 - 0.5
    )
    count, cache, quick.cache = len(heard_seconds), quick.cache, None
    first, last = (quick.apply(EXCERPTS[name](whole)[""]).values for name in ("first-part", "last-part"))
    np.testing.assert_array_equal(
        np.vstack([first, last]), np.vstack([frames.values[: len(first)], frames.values[-len(last) :]])
    )
    quick.cache = cache
    whole.encoded.clear()
    quick.apply(whole)
    assert len(heard_seconds) == count > 1 and cache.stat().st_mode & 0o77 == 0
    whole.encoded.clear()
    next(quick.cache.glob("*/*.npy")).write_bytes(b"damaged")
    np.testing.assert_array_equal(quick.apply(whole).values, frames.values)
    prune(quick.cache, 0)
    assert not list(quick.cache.glob("*/*")) and len(quick.apply(whole.cut(60, 75)).values) > 2


@pytest.mark.slow
def test_sharded_weights_in_bfloat16(weights, tmp_path):
    import ml_dtypes
    from safetensors.numpy import load_file, save_file

    tensors = {name: each.astype(ml_dtypes.bfloat16) for name, each in load_file(weights / "model.safetensors").items()}
    files = {name: f"part{place % 2}.safetensors" for place, name in enumerate(tensors)}
    for file in set(files.values()):
        save_file({name: tensors[name] for name in files if files[name] == file}, tmp_path / file)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}))
    shutil.copy(weights / "config.json", tmp_path)
    store_encoder("own", str(tmp_path), 2, tmp_path / "out")
    stored = load_file(tmp_path / "out/model.safetensors")
    assert all((stored[name].astype(np.float32) == tensors[name].astype(np.float32)).all() for name in tensors)
