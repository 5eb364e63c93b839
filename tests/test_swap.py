"""Stages by Kaldi's binaries, and the user's own vectors, through run.sh."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import command, demo_rows, kaldi_present, need, pairs, recipe, table, write_sheet

from isogloss.io.tables import read_table, read_vectors, write_entries
from isogloss.links.base import Frames
from isogloss.links.chain import Tree

FRONT_ENDS = ("sdc-13-20-vad=energy", "fbank-24", "mfcc_plp")
IVECTORS = f"{FRONT_ENDS[0]}/ubm-8-2/ivector-6"
CONFIG = f"""
systems=({IVECTORS}/lnorm/{{lda,sda}}/ldc fbank-24/vtln-3-4/cepstra/ubm-4-1/supervector/ridge mfcc_plp/pool/ridge)
protocols=full ga_resamples=0 fusion_rule=vote
"""


@pytest.fixture
def words(tmp_path):
    need(kaldi_present(), "Kaldi is not on the PATH: micromamba create -p DIR -c conda-forge 'kaldi=5.5.1172=cpu*'")
    (tmp_path / "swap.conf").write_text(CONFIG)
    return ["--corpus", write_sheet(tmp_path / "labels.csv", demo_rows()), "--config", tmp_path / "swap.conf"]


def logs(exp, stage):
    return "".join(path.read_text() for path in (exp / f"log/stage{stage}").rglob("job.log"))


@pytest.mark.slow
def test_each_stage_swapped_gives_what_ours_does(tmp_path, words):
    exp = tmp_path / "an exp, odd"
    recipe(exp, *words, "--stop-stage", "4")
    scores = exp / "splits/folds-1+2" / IVECTORS / "lnorm/lda/ldc/scores.ark"
    ours = dict(read_table(f"ark:{scores}"))
    features = {
        (name, kind): dict(read_table(f"scp:{exp}/feats/{name}/{kind}.scp"))
        for name in FRONT_ENDS
        for kind in ("feats", "vad")
    }

    said = recipe(exp, *words, "--stop-stage", "4", "--kaldi-stages", "4").stderr
    assert "Kaldi has no counterpart of sda: isogloss fills in" in said and "Kaldi:" not in logs(exp, 3)
    assert all(
        f"Kaldi: {name} " in logs(exp, 4)
        for name in ("ivector-compute-lda", "ivector-transform", "ivector-normalize-length")
    )
    for key, theirs in read_table(f"ark:{scores}"):
        np.testing.assert_allclose(theirs, ours[key], rtol=0.02, atol=0.02 * abs(ours[key]).max())

    said = recipe(
        exp,
        *words,
        "--kaldi-stages",
        "1,2,3,4",
        "--systems",
        f"{IVECTORS}/lnorm/lda/ldc",
        "--systems",
        "fbank-24/vtln-3-4/pool/ridge",
        "--systems",
        "mfcc_plp/pool/ridge",
    ).stderr
    assert "feature warping" in said and "vtln-3-4" in said
    for stage, name in (
        (1, "compute-mfcc-feats"),
        (1, "compute-plp-feats"),
        (1, "compute-vad"),
        (1, "add-deltas-sdc"),
        (2, "gmm-global-est"),
        (3, "ivector-extract"),
    ):
        assert f"Kaldi: {name} " in logs(exp, stage)
    for (name, kind), wanted in features.items():
        found = dict(read_table(f"scp:{exp}/feats/{name}/{kind}.scp"))
        assert found.keys() == wanted.keys()
        # Kaldi hears the samples rounded to 16 bits, which shows in the quietest frames.
        assert np.median(np.concatenate([abs(found[key] - wanted[key]).ravel() for key in wanted])) < 0.02
    assert len(pairs(exp / "fusion/utt2hyp")) == 18 and not list(exp.rglob(".kaldi"))

    # A model runs Kaldi's extractor itself, and must get the i-vectors that its back end was trained on.
    (node,), split = Tree([IVECTORS], 16000).ends, exp / "splits/folds-1+2"
    for step in node.lineage[1:]:
        step.link.load(split / step.name)
    frames, vad = (dict(read_table(f"scp:{exp}/feats/{FRONT_ENDS[0]}/{kind}.scp")) for kind in ("feats", "vad"))
    again = node.link.apply(node.parent.link.apply(Frames(frames[key], vad[key] != 0) for key in frames))
    np.testing.assert_allclose(again, read_vectors(split / IVECTORS / "ivector.scp", list(frames)), atol=0.02)
    assert len(command("classify", exp / "model", demo_rows()[0]["path"]).stdout.splitlines()) == 2


@pytest.mark.slow
def test_a_kaldi_binary_that_drops_an_utterance_stops_the_run(tmp_path, words):
    real, fake = shutil.which("compute-fbank-feats"), tmp_path / "kaldi/src/featbin/compute-fbank-feats"
    fake.parent.mkdir(parents=True)
    fake.write_text(f'#!/usr/bin/env bash\n"{real}" "$@" && sed -i 2d output*.scp\n')
    fake.chmod(0o755)
    refusal = recipe(
        tmp_path / "exp",
        *words,
        "--systems",
        "fbank/pool/ridge",
        "--kaldi-stages",
        "1",
        env={"KALDI_ROOT": str(tmp_path / "kaldi")},
        ok=False,
    )
    assert "compute-fbank-feats exited 0, but wrote nothing for full/" in refusal.stderr
    assert not list(tmp_path.glob("exp/feats/*/parts/*.scp"))


@pytest.mark.slow
def test_gender_takes_its_cepstra_from_kaldi(tmp_path, words):
    found = []
    for stages in ("", "1,2"):
        said = recipe(
            tmp_path / "exp",
            *words[:2],
            "--copies",
            "0",
            "--stop-stage",
            "1",
            "--kaldi-stages",
            stages,
            name="timit-gender",
        ).stderr
        found.append(np.vstack([values for _, values in read_table(f"scp:{tmp_path}/exp/feats/voice/feats.scp")]))
    assert "fills in" in said and "Kaldi: compute-mfcc-feats" in logs(tmp_path / "exp", 1)
    assert 0 < np.median(abs(found[0] - found[1])) < 0.02


def test_missing_kaldi_and_other_stages_are_refused(tmp_path):
    assert "1,2,3,4" in recipe(tmp_path, "--kaldi-stages", "5", ok=False).stderr
    bare = {"PATH": f"{Path(shutil.which('sed')).parent}:/bin", "KALDI_ROOT": ""}
    assert "KALDI_ROOT" in recipe(tmp_path, "--kaldi-stages", "3", env=bare, ok=False).stderr


@pytest.mark.slow
def test_a_users_own_vectors_enter_at_stage_4(tmp_path):
    rows, rng = demo_rows(), np.random.default_rng(0)
    accents = sorted({row["accent"] for row in rows})
    vectors = [
        (f"{row['speaker']}-{Path(row['path']).stem}", np.eye(4)[accents.index(row["accent"])] + rng.normal(0, 0.02, 4))
        for row in rows
    ]
    words = ["--corpus", write_sheet(tmp_path / "labels.csv", rows), "--vectors", "xvector.scp"]
    write_entries(f"ark,scp:{tmp_path}/xvector.ark,{tmp_path}/xvector.scp", vectors[3:])
    assert f"{vectors[0][0]} ({tmp_path}/xvector.scp lacks it)" in recipe("exp", *words, cwd=tmp_path, ok=False).stderr
    write_entries(f"ark,scp:{tmp_path}/xvector.ark,{tmp_path}/xvector.scp", vectors)
    assert "Model: " in recipe("exp", *words, cwd=tmp_path).stdout
    assert table(tmp_path / "exp/results.tsv")[0]["accuracy"] == "100.0" and (tmp_path / "exp/report.html").exists()
