"""Annotations in; speakers, timelines, vectors and explanations out."""

import csv
import io
import json
import re
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from helpers import (
    ENVIRONMENT,
    ROOT,
    command,
    demo_rows,
    need,
    real_clips,
    recipe,
    shell,
    speech,
    table,
    write_audio,
    write_sheet,
)
from praatio.textgrid import openTextgrid
from pympi.Elan import Eaf

import isogloss
from isogloss.corpora.listing import list_corpus
from isogloss.corpora.unlabelled import inputs_at
from isogloss.inference import timeline
from isogloss.io.audio import read_audio
from isogloss.io.tables import read_table
from isogloss.io.textgrid import format_textgrid

RATE = 16000
TURNS = {"Zoë": [(0.5, 2.0, "so then"), (4.0, 5.5, "=yes")], "B": [(1.8, 3.5, "go on")]}


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def parts_at(path, tier=""):
    found = inputs_at(str(path), tier)
    return sorted(
        (part.start, part.end, each.speakers[name].rpartition("#")[2])
        for each in found
        for name, part in each.source[1]
    )


def write_elan(path, turns):
    document = Eaf()
    for name, own in turns.items():
        document.add_tier(f"talk {name}", part=name)
        for start, end, text in own:
            document.add_annotation(f"talk {name}", round(1000 * start), round(1000 * end), text)
    document.to_file(str(path))


def rttm(turns, name="talk"):
    lines = ((who, start, end - start) for who, own in turns.items() for start, end, _ in own)
    return "".join(f"SPEAKER {name} 1 {start} {length:.3f} <NA> <NA> {who} <NA> <NA>\n" for who, start, length in lines)


@pytest.fixture
def talk(tmp_path):
    return write_audio(tmp_path / "talk.wav", np.resize(speech(), 6 * RATE))


@pytest.mark.parametrize("form", ["utf-8", "utf-8-sig", "utf-16", "big-endian", "latin-1", "short", "eaf", "rttm"])
def test_every_form_of_an_annotation_gives_the_same_turns(talk, form):
    path, text = talk.with_suffix(f".{form}" if form in ("eaf", "rttm") else ".TextGrid"), format_textgrid(TURNS, 6)
    if form == "eaf":
        write_elan(path, TURNS)
    elif form == "rttm":
        path.write_text(";; a comment\n" + rttm(TURNS), "utf-8-sig", newline="\r\n")
    elif form == "short":
        path.write_text(text, "utf-8")
        openTextgrid(str(path), True).save(str(path), "short_textgrid", True)
    elif form == "big-endian":
        path.write_bytes(("\ufeff" + text).encode("utf-16-be"))
    else:
        path.write_text(text, form, newline="\r\n")
    assert parts_at(path) == [(0.5, 2.0, "Zoë"), (1.8, 3.5, "B"), (4.0, 5.5, "Zoë")]
    assert parts_at(path, "b") == [(1.8, 3.5, "B")]


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf", ".rttm"])
@pytest.mark.parametrize(
    ("second", "cause"), [((1.5, 3.0, "b"), "must not overlap"), ((4.0, 9.0, "b"), "lasts only 6.00 s")]
)
def test_a_bad_annotation_is_refused_by_file_and_line(talk, suffix, second, cause):
    path, turns = talk.with_suffix(suffix), {"A": [(0.5, 2.0, "a"), second]}
    if suffix == ".eaf":
        write_elan(path, turns)
    else:
        path.write_text(rttm(turns) if suffix == ".rttm" else format_textgrid(turns, 6))
    with pytest.raises(isogloss.InputError, match=cause) as refusal:
        parts_at(path)
    line = path.read_text().splitlines()[int(re.match(rf"{path}, line (\d+)", str(refusal.value))[1]) - 1]
    assert ('"a3"' if suffix == ".eaf" else f"{second[0]:g}") in line


def test_a_missing_tier_and_a_cut_file_are_named(talk):
    (path := talk.with_suffix(".TextGrid")).write_text(text := format_textgrid(TURNS, 6), "utf-8")
    sheet = write_sheet(talk.with_name("a.csv"), [{"path": path.name, "tier": "C", "speaker": "c", "accent": "x"}])
    with pytest.raises(
        isogloss.InputError, match=r"a.csv, line 2: .*talk.TextGrid has no speech in a tier 'C'; it has"
    ):
        list_corpus(sheet)
    path.write_text(text[: text.rindex("intervals [")], "utf-8")
    with pytest.raises(isogloss.InputError, match="cut short"):
        parts_at(path)


def test_a_sheet_takes_turns_and_words_from_each_speakers_tiers(talk):
    tiers = {"A - words": [(0.5, 1.0, "one"), (1.0, 1.2, "sp"), (1.2, 2.0, "two")], "B - words": [(3.0, 5.0, "three")]}
    talk.with_name("notes.TextGrid").write_text(format_textgrid(tiers, 6))
    rows = [{"path": talk.name, "annotation": "notes.TextGrid", "speaker": who, "accent": who} for who in "AB"]
    data = list_corpus(write_sheet(talk.with_name("labels.csv"), rows))
    assert list(data.segments.values()) == ["talk 0.5 2", "talk 3 5"] and list(data.text.values()) == [
        "one two",
        "three",
    ]
    assert next(iter(data.utt2words.values())) == "0.000 0.500 one 0.700 1.500 two"


@pytest.fixture(scope="module")
def voices():
    """Eight seconds of a woman and of a man, whom the shipped model never heard."""
    clips = real_clips("an4", 12)
    whole = {
        gender: np.hstack([read_audio(row["path"], RATE).samples for row in clips if row["gender"] == gender])
        for gender in "fm"
    }
    return {gender: np.resize(samples / (2 * abs(samples).max()), 8 * RATE) for gender, samples in whole.items()}


def test_a_call_is_mixed_and_its_channels_are_judged_apart(voices, tmp_path):
    sides = np.column_stack([np.pad(voices["f"], (0, 8 * RATE)), np.pad(voices["m"], (8 * RATE, 0))])
    call, alone = (
        write_audio(tmp_path / "call.wav", sides),
        write_audio(tmp_path / "f.wav", np.outer(voices["f"], [1, 0.5])),
    )

    def labels(*words):
        said = command("classify", *words, "gender", call, alone)
        return [(row["path"].removeprefix(f"{tmp_path}/"), row["label"]) for row in rows_of(said.stdout)], said.stderr

    assert labels()[0] == [("call.wav#channel=0", "f"), ("call.wav#channel=1", "m"), ("f.wav", "f")]
    assert labels("--channel", "right")[0] == [("call.wav", "m"), ("f.wav", "f")]
    found, advice = labels("--channel", "mix")
    assert found == [("call.wav", "mixed"), ("f.wav", "f")] and "isogloss segment" in advice
    assert isogloss.load("gender").classify(call, closed_set=True).label in "fm"
    lines = command("segment", "--format", "rttm", "gender", call).stdout.splitlines()
    assert {(words[1], words[2], words[7]) for words in map(str.split, lines)} == {
        ("call", "1", "f"),
        ("call", "2", "m"),
    }


def test_a_timeline_follows_the_turns_and_skips_a_tone(voices, tmp_path, monkeypatch):
    tone = 0.2 * np.sin(2 * np.pi * 440 * np.arange(4 * RATE) / RATE)
    path = write_audio(tmp_path / "=show.wav", samples := np.hstack([voices["f"], tone, voices["m"], voices["f"]]))
    found = (model := isogloss.load("gender")).segment(path)
    for each in found:
        assert any(
            label == each.label and start - 0.5 < each.start < each.end < end + 0.5
            for start, end, label in ((0, 8, "f"), (12, 20, "m"), (20, 28, "f"))
        ), each
    said = rows_of(command("segment", "gender", path.name, cwd=tmp_path).stdout)
    assert [(row["path"], float(row["start"]), row["label"]) for row in said] == [
        ("'=show.wav", each.start, each.label) for each in found
    ]
    summary = [
        json.loads(line)
        for line in command("segment", "--summary", "--format=json", "gender", path).stdout.splitlines()
    ]
    assert summary[1]["seconds"] == pytest.approx(sum(each.end - each.start for each in found if each.label == "m"))
    assert 0.55 < summary[0]["share"] < 0.8
    (tmp_path / "t.TextGrid").write_text(command("segment", "--format=textgrid", "gender", path).stdout)
    assert [each.label for each in openTextgrid(str(tmp_path / "t.TextGrid"), False).tiers[0].entries] == [
        each.label for each in found
    ]
    monkeypatch.setattr(timeline, "_CHUNK_FRAMES", 384)
    (in_chunks,) = model.segment_many([samples], RATE)
    assert sum(each.end - each.start for each in in_chunks) == pytest.approx(
        sum(each.end - each.start for each in found), abs=0.7
    )
    assert all(one.end <= other.start for one, other in zip(in_chunks, in_chunks[1:]))  # noqa: RUF007, B905


def test_speakers_are_pooled_and_standard_input_is_read(tmp_path):
    rows = [row | {"speaker": row["gender"]} for row in demo_rows(speakers=2)]
    said = rows_of(
        command("classify", "--by", "speaker", "--all", "gender", write_sheet(tmp_path / "s.csv", rows)).stdout
    )
    model = isogloss.load("gender")
    for line in said:
        pooled = model.classify_speaker([row["path"] for row in rows if row["speaker"] == line["speaker"]])
        assert (line["label"], float(line["m"])) == (
            line["speaker"][0],
            pytest.approx(pooled.probabilities["m"], abs=1e-5),
        )
    assert len(said) == 2 and model.classify(rows[0]["path"], classes=["f"]).probabilities == {"f": 1}
    with open(rows[0]["path"], "rb") as audio:
        words = [sys.executable, "-m", "isogloss", "classify", "gender", "-"]
        piped = subprocess.run(words, input=audio.read(), capture_output=True, env=ENVIRONMENT)
    assert piped.stdout.decode().split()[-3:-1] == ["-", model.classify(rows[0]["path"]).label]


def test_vectors_are_the_same_in_every_form(tmp_path):
    paths = [write_audio(tmp_path / f"clip {number}.wav", speech(number)) for number in (1, 2)]
    wanted = isogloss.load("gender").embed_many(paths)
    for name in ("v.npz", "v.scp"):
        command("embed", "--output", name, "gender", *(path.name for path in paths), cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "v.npz")["vectors"], wanted)
    np.testing.assert_array_equal(dict(read_table(f"scp:{tmp_path}/v.scp"))["clip%202.wav"], wanted[1])
    assert "exists already" in command("embed", "--output", "v.ark", "gender", paths[0], cwd=tmp_path, ok=False).stderr
    with pytest.raises(isogloss.InputError, match="recording 1: it has no speech"):
        isogloss.load("gender").embed_many([speech(), np.zeros(RATE)], RATE)


def test_the_estimators_fit_in_scikit_learn():
    from sklearn.model_selection import GroupKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import LinearSVC

    from isogloss.estimators import RecordingClassifier, RecordingEmbedder

    paths, genders, speakers = zip(
        *((row["path"], row["gender"], row["speaker"]) for row in demo_rows(speakers=8)), strict=True
    )
    last = make_pipeline(StandardScaler(), LinearSVC())
    for estimator in (make_pipeline(RecordingEmbedder("gender"), last), RecordingClassifier("gender", estimator=last)):
        assert cross_val_score(estimator, list(paths), genders, groups=speakers, cv=GroupKFold(2)).mean() > 0.7


LINEAR = [
    "mfcc-13/frame_pca-8/residuals-4-5/supervector-2-0/lnorm/corpus_nap/ridge-1",
    "mfcc-13/slow_whitening/mean/standardise/ridge-1",
    "mfcc-13/ubm-4-1/supervector/nap-2/ridge",
]


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    """An experiment whose recordings have two words each."""
    home, rows = tmp_path_factory.mktemp("linear"), demo_rows()
    (home / "words.TextGrid").write_text(format_textgrid({"words": [(0.2, 1.4, "<b>One"), (1.4, 2.8, "two")]}, 3))
    sheet = write_sheet(home / "labels.csv", [row | {"annotation": "words.TextGrid"} for row in rows])
    systems = (word for system in LINEAR for word in ("--systems", system))
    recipe(home / "exp", "--corpus", sheet, *systems, "--members", ":2:5 ".join(LINEAR), "--protocols", "full")
    return home


def test_the_shares_of_linear_systems_add_up_frame_by_frame(linear):
    from isogloss.inference.explanation import _of_system

    model = isogloss.load(linear / "exp/model")
    recordings = [model.hear(read_audio(row["path"], model.sample_rate)) for row in demo_rows(speakers=1)]
    for system in model.tree.ends:
        # With no remainder shared out, what is left must be the system's constant, whatever the recording.
        left = [
            model.outputs(each)[system.name][0] - _of_system(system, model.frames(each)[system.lineage[0]]).sum(axis=0)
            for each in recordings
        ]
        np.testing.assert_allclose(left[1:], [left[0]] * 2, atol=2e-3)
    found, scores = model.explain(path := demo_rows()[0]["path"]), np.sort(model.scores(recordings[0]).scores[0])
    assert (
        found.exact
        and found.margin == pytest.approx(scores[-1] - scores[-2])
        and not isogloss.load("gender").explain(path).exact
    )


def test_explain_sums_by_word_and_the_report_ranks_them(linear, tmp_path):
    words = [
        "explain",
        "--annotation",
        linear / "words.TextGrid",
        "--output",
        tmp_path / "why",
        linear / "exp/model",
        demo_rows()[0]["path"],
    ]
    said = rows_of(command(*words).stdout)
    steps, spoken = openTextgrid(str(tmp_path / "why.TextGrid"), False).tiers
    assert {row["text"] for row in said} == {"<b>One", "two"} and len(spoken.entries) == 2
    assert sum(float(row["evidence"]) for row in said) == pytest.approx(
        sum(float(each.label) for each in steps.entries), rel=0.1
    )
    assert "&lt;b&gt;One" in (tmp_path / "why.svg").read_text() and "exists already" in command(*words, ok=False).stderr
    ranked = table(linear / "exp/report/words.tsv")
    assert len(ranked) == 6 and all(float(row["low"]) < float(row["evidence"]) < float(row["high"]) for row in ranked)
    assert "<b>one" not in (linear / "exp/report.html").read_text()


def test_a_long_recording_is_sampled_evenly_from_its_speech():
    from isogloss.io.audio import Stream

    def minutes(count):
        stream = Stream(np.array_split(np.repeat(np.arange(count, dtype=np.float32), 60), 7), 1, 1)
        return stream.sample(lambda minute: len(minute) and minute[0] >= 100).samples[::60].tolist()

    assert minutes(19) == list(range(19)) and minutes(250) == list(range(100, 250, 8))


@pytest.mark.slow
def test_the_tutorial_on_stereo_interviews(tmp_path):
    """They are synthetic, so this shows that the commands work and nothing of their accuracy."""
    need(find_spec("pocketsphinx"), "this needs the extra [asr]")
    question, rows = speech(90)[: 3 * RATE], []
    for place, row in enumerate([*demo_rows(speakers=5), demo_rows(speakers=6)[-1]]):
        answer, name = read_audio(row["path"], RATE).samples, f"audio/{row['speaker']}" if place < 15 else "new"
        sides = np.column_stack([np.pad(question, (0, len(answer))), np.pad(answer, (len(question), 0))])
        write_audio(tmp_path / f"{name}.wav", (sides @ [[1, 0.03], [0.03, 1]]) / 40000)
        tiers = {"interviewer": [(0, 3, "well?")], "informant": [(3, len(sides) / RATE, row["text"])]}
        (tmp_path / f"{name}.TextGrid").write_text(format_textgrid(tiers, 0), "utf-16")
        files = {"path": f"{name}.wav", "annotation": f"{name}.TextGrid", "tier": "informant", "channel": "right"}
        rows.append(files | {"speaker": row["speaker"], "accent": row["accent"]})
    write_sheet(tmp_path / "labels.csv", rows[:-1])
    said = shell(
        "".join(re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/interviews.md").read_text())), tmp_path
    ).stdout
    report = tmp_path / "study/exp/report"
    assert len(table(report / "speakers.tsv")) == 15 and (report / "map.pdf").exists()
    assert {row["accent"] for row in table(report / "phones-by-pair.tsv")} == {row["accent"] for row in rows}
    assert "new.wav#informant\t" in said and "new.wav#channel=1\t" in said
    assert min(float(row["start"]) for row in table(tmp_path / "evidence.tsv")) > 2.8
