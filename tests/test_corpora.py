"""Sheets, data directories and folders as people make them. The named corpora are generated trees in their layouts."""

import datetime
import os
import shutil
import unicodedata
from collections import Counter

import openpyxl
import pytest
from helpers import ROOT, pairs, run

from isogloss.corpora import entries, listing
from isogloss.corpora.listing import list_corpus
from isogloss.errors import InputError
from isogloss.evaluation.folds import check_class_sizes
from isogloss.io.data_dir import DataDir, faults

CLEAN = "path,speaker,accent,gender,fold\na/1.wav,ann,uk,f,1\na/2.wav,ann,uk,f,1\na/é.wav,bob,usa,m,2\n"
TURNS = "path,speaker,accent,start,end,channel\na/1.wav,ann,uk,1.5,62,left\na/1.wav,bob,usa,3723.25,,right\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def from_sheet(folder, text):
    touch(folder, "a/1.wav", "a/2.wav", "a/é.wav")
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return list_corpus(folder / "labels.csv")


def test_a_clean_sheet(tmp_path):
    data = from_sheet(tmp_path, CLEAN)
    assert data.wav["bob-é"] == f"{tmp_path}/a/é.wav" and data.utt2spk == {
        "ann-1": "ann",
        "ann-2": "ann",
        "bob-é": "bob",
    }
    assert (data.spk2lang(), data.spk2gender, data.spk2fold) == (
        {"ann": "uk", "bob": "usa"},
        {"ann": "f", "bob": "m"},
        {"ann": "1", "bob": "2"},
    )


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "My speakers,,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n").rstrip(),
        CLEAN.replace("path,speaker,accent,gender", "Path,SPEAKER,Accent,Sex").replace(",", " , "),
        "".join(",".join(f'"{cell}"' for cell in line.split(",")) + ",,\n" for line in CLEAN.splitlines()),
        CLEAN.replace("ann,uk,f,1", "ann,UK\u00a0,Female,1.0", 1).replace("m,2", "MALE,02"),
        CLEAN.replace("a/", "a\\"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace("ann", "\uff41\uff4e\uff4e", 1).replace("m,2", "m,2e+00"),
        CLEAN + CLEAN,
        CLEAN.replace("path,speaker,accent,gender,fold", "filename,Speaker ID,Dialect,sex,split"),
        CLEAN.replace("path,speaker,accent", "File name,speaker,label"),
        "\n".join(CLEAN.splitlines()[:1] + CLEAN.splitlines()[:0:-1]),
    ],
)
def test_a_sheet_as_people_save_it(tmp_path, text):
    assert from_sheet(tmp_path, text) == from_sheet(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column named path"),
        (CLEAN.replace("accent", "kind"), "no column named accent"),
        (CLEAN.replace("gender", "accent"), "two columns named accent"),
        (CLEAN.splitlines()[0], "lists no recordings"),
        (CLEAN.replace("usa", ""), "line 4: it has no accent"),
        (CLEAN.replace("usa", "usa, south"), "line 4: it has more cells"),
        (CLEAN.replace(",ann,uk", ',ann,"uk', 1), "line 2: a quotation mark"),
        (CLEAN.replace("f,1", "f,2", 1), r"more than one fold: ann \(1 and 2\)"),
        (CLEAN.replace("f,1", "f,train", 1).replace(",1\n", ",test\n"), r"ann \(test and train\)"),
        (CLEAN.replace("uk", "irish", 1), "more than one accent: ann"),
        (CLEAN.replace("m,2", "m,"), "no fold.*bob"),
        (CLEAN.replace("ann", "Ann", 1), "case or punctuation: Ann and ann"),
        (CLEAN.replace("ann", "7").replace("bob", "007"), "leading zeros.*007 and 7"),
        (CLEAN.replace("ann", "s7").replace("bob", "s07"), "s07 and s7"),
        (CLEAN.replace("usa", "NA"), "line 4: it has no accent, since 'NA' is read as a missing value"),
        (CLEAN.replace("bob", "NaN"), "line 4: it has no speaker"),
        (TURNS.replace("1.5,62", "62,1.5"), "line 2: it runs from 62 to 1.5 s"),
        (TURNS.replace("62", "1:75"), "line 2: '1:75' is not a time"),
        (TURNS.replace("62", "-62"), "is not a time"),
        (TURNS.replace("left", "1").replace("right", "1"), "write left or right"),
        (TURNS.replace("left", "telephone"), "'telephone' is not a channel"),
        (CLEAN.replace("ann", "ann.", 1), "ann and ann."),
        (CLEAN.replace("usa", "#N/A"), "line 4: it has no accent"),
        (CLEAN.replace("a/é.wav", "a/1.wav"), "same recording is listed twice"),
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_sheet(tmp_path, text)


def test_quotation_marks_in_a_tab_separated_text_are_text(tmp_path):
    data = from_sheet(
        tmp_path, 'path\tspeaker\taccent\ttext\na/1.wav\tann\tuk\t"Well, she said\na/2.wav\tbob\tusa\t"No," he said\n'
    )
    assert data.text == {"ann-1": '"Well, she said', "bob-2": '"No," he said'}


def test_awkward_names_make_a_valid_data_directory(tmp_path):
    rows = [
        "x/1.wav,s1,a",
        "y/1.wav,s1,a",
        "1.wav,s10,a",
        "2.wav,s1-0,b",
        "it's $HOME |,Zoë O'Neil,New Zealand",
        "3.wav:12,s1 b,b",
    ]
    from_sheet(tmp_path, "\n".join(["path,speaker,accent", *rows])).write(tmp_path / "data")
    data = DataDir.read(tmp_path / "data")
    assert faults(tmp_path / "data") == [] and len(data.wav) == 6 and "new_zealand" in data.classes()
    assert sum(location.startswith("cat ") for location in data.wav.values()) == 2


def test_limits_and_small_classes(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"needs 3 speakers.*usa \(2\)"):
        check_class_sizes({"uk": 3, "usa": 2}, 3)
    with pytest.raises(InputError, match="501 classes"):
        from_sheet(tmp_path, "path,speaker,accent\n" + "".join(f"{n}.wav,s{n},c{n}\n" for n in range(501)))
    monkeypatch.setattr(entries, "MOST_UTTERANCES", 2)
    with pytest.raises(InputError, match="more than 2 utterances"):
        from_sheet(tmp_path, CLEAN)


@pytest.fixture
def kaldi(tmp_path):
    touch(tmp_path, "audio/r 1.wav", "audio/r2.flac")
    folder = tmp_path / "data/train"
    folder.mkdir(parents=True)
    files = {
        "wav.scp": "r1 audio/r 1.wav\nr2 flac -cd audio/r2.flac |\n",
        "segments": "a-1 r1 0 2.5\na-2 r1 2.5 -1\nb-1 r2 1 3\n",
        "utt2spk": "a-1 a\na-2 a\nb-1 b\n",
        "spk2utt": "a a-1 a-2\nb b-1\n",
        "utt2lang": "a-1 uk\na-2 uk\nb-1 usa\n",
        "spk2gender": "a f\nb m\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def test_a_data_directory_is_repaired_in_memory_only(kaldi, tmp_path):
    clean = list_corpus(kaldi)
    assert faults(kaldi) == [] and clean.wav == {
        "r1": f"{tmp_path}/audio/r 1.wav",
        "r2": f"cd {tmp_path} && flac -cd audio/r2.flac |",
    }
    (kaldi / "utt2spk").write_bytes(messy := b"\xef\xbb\xbfb-1\tb\r\n\r\n a-2  a \r\nghost-1 ghost\r\na-1 a\r\na-1 a")
    (kaldi / "spk2gender").write_text("a Female\nb M\n")
    (kaldi / "spk2utt").unlink()
    assert list_corpus(kaldi) == clean and (kaldi / "utt2spk").read_bytes() == messy
    (kaldi / "utt2lang").unlink()
    with pytest.raises(InputError, match="utt2lang is missing"):
        list_corpus(kaldi)


def test_train_and_test_directories_are_one_corpus_unless_they_share_a_speaker(kaldi):
    test = shutil.copytree(kaldi, kaldi.parent / "test")
    with pytest.raises(InputError, match=r"a \(test and train\), b"):
        list_corpus(kaldi.parent)
    shutil.rmtree(test)
    DataDir({"c-1": "/c.wav"}, utt2spk={"c-1": "c"}, utt2lang={"c-1": "uk"}).write(test)
    data = list_corpus(kaldi.parent)
    assert data.spk2fold == {"a": "train", "b": "train", "c": "test"} and data.segments["c-1"] == "c-1 0 -1"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("utt2spk", "a-2 a\na-1 a\nb-1 b\n", "LC_ALL=C sort"),
        ("utt2spk", "a-1 a x\na-2 a\nb-1 b\n", "more than two columns at a-1"),
        ("utt2spk", "a-1 b\na-2 a\nb-1 b\n", "<speaker>-<rest>"),
        ("utt2lang", "a-1 uk\nb-1 usa\n", "utt2lang lacks a-2"),
        ("utt2lang", "a-1 uk\r\na-2 uk\r\nb-1 usa\r\n", "Windows line ends"),
        ("spk2utt", "a a-1\nb b-1\n", "not the inverse"),
        ("spk2gender", "a x\nb m\n", "other values than m and f"),
        ("wav.scp", "r1 ~/a.wav\nr2 b.wav\n", "write the path in full"),
        ("segments", "a-1 r1 3 2\na-2 r1 2.5 4\nb-1 r2 1 3\n", "before the end"),
        ("feats.scp", "a-1 x.ark:4\n", "feats.scp lacks a-2, b-1"),
    ],
)
def test_the_validator_says_what_to_change(kaldi, name, text, message):
    (kaldi / name).write_bytes(text.encode())
    assert message in run("validate_data_dir.py", kaldi, ok=False).stderr


def test_folders(tmp_path):
    touch(tmp_path, "UK/01/a.WAV", "UK/ann/day 1/b.mp3", "usa/01/a.wav", "usa/01/._a.wav", "usa/01/notes.txt")
    os.symlink(tmp_path, tmp_path / "usa/01/loop")
    assert list_corpus(tmp_path).spk2lang() == {"uk_01": "uk", "ann": "uk", "usa_01": "usa"}
    touch(tmp_path, "usa/loose.wav")
    with pytest.raises(InputError, match=r"loose\.wav is not in a folder accent/speaker"):
        list_corpus(tmp_path)


def test_timit_in_either_case_with_converted_twins(tmp_path):
    touch(
        tmp_path,
        "data/TRAIN/DR1/FCJF0/SA1.WAV",
        "data/TRAIN/DR1/FCJF0/SA1.WAV.wav",
        "data/TRAIN/DR1/FCJF0/SA1.PHN",
        "data/test/dr8/mjln0/sx9.wav",
    )
    data = list_corpus(tmp_path)
    assert len(data.wav) == 2 and data.spk2lang() == {"fcjf0": "dr1", "mjln0": "dr8"}
    assert data.spk2fold == {"fcjf0": "train", "mjln0": "test"} and data.spk2gender == {"fcjf0": "f", "mjln0": "m"}
    with pytest.raises(InputError, match="does not look like ABI-1"):
        list_corpus(tmp_path, listing.ABI1)


def test_openslr83_speaker_numbers_repeat(tmp_path):
    touch(
        tmp_path,
        "welsh_english_female/wef_12484_014.wav",
        "welsh_english_female/wef_12484_015.wav",
        "som_12484_014.wav",
    )
    (tmp_path / "line_index_all.csv").write_text("EN1223, wef_12484_014, Hello, there\n")
    data = list_corpus(tmp_path)
    assert data.spk2lang() == {"wef_12484": "welsh", "som_12484": "southern"} and "Hello, there" in data.text.values()


@pytest.mark.parametrize("column", ["accent", "accents"])
def test_common_voice(tmp_path, column):
    india = "India and South Asia (India, Pakistan, Sri Lanka)"
    rows = [f'aa\t{n}.mp3\t"Open quote\tfemale_feminine\t{india}' for n in range(9)]
    rows += [
        "bb\tb.mp3\tHi\tmale\tScottish English",
        "cc\tc.mp3\tHi\t\t",
        "dd\td.mp3\tHi\t\tone",
        "dd\te.mp3\tHi\t\tother",
    ]
    touch(tmp_path, "cv-corpus-17.0/en/clips/b.mp3")
    (tmp_path / "cv-corpus-17.0/en/validated.tsv").write_text(
        "\n".join([f"client_id\tpath\tsentence\tgender\t{column}", *rows])
    )
    data = list_corpus(tmp_path)
    assert data.spk2lang() == {"aa": india.lower().replace(" ", "_"), "bb": "scottish_english"}
    assert len(data.spk2utt()["aa"]) == 5 and data.spk2gender == {"aa": "f", "bb": "m"}


def test_the_archive_as_its_public_copies_are(tmp_path):
    rows = [
        f'30,"a, b",{language}{n},{language},male,uk,FALSE,,' for language in ("english", "dutch") for n in range(20)
    ]
    rows += ["20,x,sa'a1,sa'a,famale,x,FALSE,,", "20,x,nicaragua,spanish,male,x,FALSE,,"]
    (tmp_path / "speakers_all.csv").write_text(
        "\n".join(["age,birthplace,filename,native_language,sex,country,file_missing?,,", *rows])
    )
    touch(
        tmp_path / "recordings/recordings",
        "sa'a1.mp3",
        *(f"{language}{n}.mp3" for language in ("english", "dutch") for n in range(20)),
    )
    data = list_corpus(tmp_path)
    assert data.classes() == ["dutch", "uk"] and len(data.spk2gender) == 40


@pytest.mark.parametrize(
    "text",
    [
        TURNS,
        TURNS.replace("1.5,62", "0:01.5,1:02").replace("3723.25", "1:02:03.25"),
        TURNS.replace(",", ";").replace("1.5", "1,5").replace("3723.25", "01:02:03,250"),
        TURNS.replace("left", "0").replace("right", "1"),
        TURNS.replace("left", "1").replace("right", "2.0"),
        TURNS.replace("left", "A").replace("right", "B").replace("start,end", "Start (s),End time"),
        TURNS.replace("end", "duration").replace("62", "60.5"),
    ],
)
def test_turns_become_segments(tmp_path, text):
    data = from_sheet(tmp_path, text)
    assert data.wav == {"1": f"{tmp_path}/a/1.wav"}
    assert {data.utt2spk[key]: line for key, line in data.segments.items()} == {
        "ann": "1 1.5 62 0",
        "bob": "1 3723.25 -1 1",
    }


def test_a_workbook_gives_what_its_csv_does(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the interviews"])
    rows = [
        ["My speakers"],
        ["File", "Speaker", "Dialect", "Start", "End", "Channel"],
        ["a/1.wav", 7, "uk", 1.5, datetime.time(0, 1, 2), 1],
        ["a/1.wav", "bob", "usa", datetime.timedelta(seconds=3723.25), None, 2],
    ]
    list(map(book.create_sheet("turns").append, rows))
    book.save(tmp_path / "turns.xlsx")
    assert from_sheet(tmp_path, TURNS.replace(",ann", ",7")) == list_corpus(tmp_path / "turns.xlsx")
    (tmp_path / "turns.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="as a workbook"):
        list_corpus(tmp_path / "turns.xlsx")


def test_a_second_tag_does_not_split_a_class_of_common_voice(tmp_path):
    india = "India and South Asia (India, Pakistan, Sri Lanka)"
    answers = ["United States English"] * 15 + ["United States English,Midwestern", "Texan|United States English"] * 5
    answers += (
        ["England English"] * 21 + [india] * 19 + [f"{india},Tamil", "England English,United States English", "Manx"]
    )
    rows = [f"speaker{number}\t{number}.mp3\t{answer}" for number, answer in enumerate(answers)]
    (tmp_path / "validated.tsv").write_text("\n".join(["client_id\tpath\taccents", *rows]))
    said = run(ROOT / "local/prepare_common_voice.py", tmp_path, tmp_path / "all").stderr
    sizes = Counter(pairs(tmp_path / "all/utt2lang").values())
    assert sizes == {"united_states_english": 25, "england_english": 21, india.lower().replace(" ", "_"): 20}
    assert "manx (1)" in said and "1 speakers who gave rival accents" in said
    for classes in (f"{india}, England English", f"england_english,{india.lower().replace(' ', '_')}"):
        run(ROOT / "local/prepare_common_voice.py", f"--classes={classes}", tmp_path, tmp_path / "two")
        assert len(pairs(tmp_path / "two/utt2lang")) == 41
