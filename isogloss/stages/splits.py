"""The splits that the protocols need, as data directories, and the lists of the held-out scores that they will give."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from isogloss.errors import InputError
from isogloss.evaluation.folds import ALL, Fold, HeldOut, Split, corpus_folds, folds_of
from isogloss.evaluation.protocols import COPIES, FULL, OTHER_CORPUS, PAUSES, Protocol
from isogloss.io.data_dir import DataDir, Segment
from isogloss.io.files import to_json, update_text
from isogloss.io.own_files import LISTING, write_own
from isogloss.io.text_tables import read_pairs
from isogloss.stages.features import SOURCES, view_folder
from isogloss.stages.held_out import PROTOCOLS_FILE, Row
from isogloss.stages.utterances import FEATURES_FILE, LEAVE_ONE_OUT


class Excerpted:
    """One kind of excerpt of a corpus, as a data directory of its own."""

    def __init__(self, corpus: DataDir, root: Path, excerpt: str) -> None:
        self.features = view_folder(root, excerpt) / "feats"
        self.sources = {key: line.split() for key, line in read_pairs(self.features / SOURCES).items()}
        self.data = corpus.subset(source[0] for source in self.sources.values())
        self.data = replace(self.data, text={}, utt2words={}, utt2phones={})
        if excerpt == FULL:
            return
        speakers, labels = (
            {key: table[source[0]] for key, source in self.sources.items()}
            for table in (corpus.utt2spk, corpus.utt2lang)
        )
        self.data = replace(self.data, utt2spk=speakers, utt2lang=labels, segments={})
        if excerpt in (PAUSES, COPIES):  # no span of a recording holds them
            self.data.wav = {}
            return
        for key, (utterance, start, end, _) in self.sources.items():
            whole: Segment = corpus.segment(utterance)
            self.data.segments[key] = replace(
                whole, start=round(whole.start + float(start), 3), end=round(whole.start + float(end), 3)
            ).line()

    def keys(self, speakers: frozenset[str] | None) -> list[str]:
        return [key for key, speaker in self.data.utt2spk.items() if speakers is None or speaker in speakers]

    def write(self, directory: Path, speakers: frozenset[str] | None, more: dict[str, str | None]) -> None:
        part = replace(self.data.subset(self.keys(speakers)), spk2fold={}, lang2region={})
        write_own(directory, part.tables() | more | {FEATURES_FILE: os.path.relpath(self.features, directory) + "\n"})


class Splits:
    def __init__(self, data: DataDir, root: Path, seed: int, inner: bool, copies: bool) -> None:
        self._data, self._root, self._inner, self._copies = data, root, inner, copies
        self._folds, self._corpora = folds_of(data, seed), corpus_folds(data, seed)
        self._excerpted: dict[str, Excerpted] = {}
        self._tests: dict[tuple[str, Split], dict[str, tuple[Excerpted, frozenset[str] | None]]] = defaultdict(dict)
        self._protocols: list[dict[str, object]] = []
        self._choices: list[str] = []

    def _of(self, excerpt: str) -> Excerpted:
        if excerpt not in self._excerpted:
            self._excerpted[excerpt] = Excerpted(self._data, self._root, excerpt)
        return self._excerpted[excerpt]

    def _folder(self, excerpt: str, split: Split) -> Path:
        return view_folder(self._root, excerpt) / "splits" / split.name

    def _inner_of(self, protocol: Protocol, fold: Fold) -> tuple[HeldOut, ...]:
        return fold.inner if self._inner and not protocol.members_from else ()

    def _lack(self, protocol: Protocol, folds: Sequence[Fold]) -> str:
        """Why a protocol cannot run, if it cannot: a corpus may have no pauses, say."""
        train, test = self._of(protocol.trains_on), self._of(protocol.tests_on)
        for split in {each.split for fold in folds for each in (fold.test, *self._inner_of(protocol, fold))}:
            if len({train.data.utt2lang[key] for key in train.keys(split.train)}) < 2 or not test.keys(split.scored):
                return f"the split {split.name} has fewer than two classes to train on, or nothing to test"
        return ""

    def _rows(
        self, trains_on: str, tested: Excerpted, tag: str, held: HeldOut, fold: str, whole: bool
    ) -> Iterator[Row]:
        """Also asks for the data directory that they are scored in. A test corpus is scored `whole`."""
        self._tests[trains_on, held.split][tag] = tested, None if whole else held.split.scored
        split = os.path.relpath(self._folder(trains_on, held.split), self._root / "fusion" / FULL)
        for key in tested.keys(None if whole else held.speakers):
            utterance, _, _, seconds = tested.sources[key]
            label, speaker, group = tested.data.utt2lang[key], tested.data.utt2spk[key], tested.data.group(key)
            yield Row(key, utterance, speaker, group, label, seconds, fold, split, f"test{tag}")

    def _list(self, folder: str, name: str, rows: Sequence[Row]) -> None:
        update_text(self._root / "fusion" / folder / f"{name}.list", "".join(" ".join(row) + "\n" for row in rows))

    def _describe(self, name: str, folder: str, chooser: str, rows: Sequence[Row], listed: int, folds: int) -> None:
        self._list(folder, ALL, rows)
        skipped = listed - len({row.utterance for row in rows})
        self._protocols.append({"name": name, "folder": folder, "chooser": chooser, "skipped": skipped, "folds": folds})

    def add_protocol(self, protocol: Protocol, corpus: DataDir) -> None:
        folds = self._corpora if protocol.name == OTHER_CORPUS else self._folds
        has_members = protocol.chooser in (protocol.name, *(each["name"] for each in self._protocols))
        if (lack := self._lack(protocol, folds)) and protocol.name == FULL:
            raise InputError(f"{lack}: add speakers, or spread each class over the folds")
        if lack or not has_members or not folds:
            return
        tag = (
            ".per-speaker"
            if protocol.refits_per_speaker
            else f".{protocol.tests_on}" * (protocol.tests_on != protocol.trains_on)
        )

        def rows(held: HeldOut, fold: Fold) -> Iterator[Row]:
            return self._rows(protocol.trains_on, self._of(protocol.tests_on), tag, held, fold.name, whole=False)

        untested = self._data.spk2fold.keys() - frozenset().union(*(fold.test.speakers for fold in folds))
        listed = sum(speaker not in untested for speaker in corpus.utt2spk.values())
        outer = [row for fold in folds for row in rows(fold.test, fold)]
        self._describe(protocol.name, protocol.name, protocol.chooser, outer, listed, len(folds))
        if not protocol.members_from:
            targets = [ALL] * (protocol.name != OTHER_CORPUS) + [fold.name for fold in folds]
            self._choices += [f"{protocol.name} {target}" for target in targets]
            for fold in folds:
                inner = [row for held in self._inner_of(protocol, fold) for row in rows(held, fold)]
                self._list(protocol.name, fold.name, inner)

    def add_test_corpus(self, number: int, name: str, root: Path) -> None:
        """Each fold's split scores the whole of it."""
        tested = Excerpted(DataDir.read(root / "data"), root, FULL)
        rows = [
            row
            for fold in self._folds
            for row in self._rows(FULL, tested, f".test{number}", fold.test, fold.name, True)
        ]
        self._describe(name, f"test{number}", FULL, rows, len(DataDir.read(root / "corpus").utt2spk), 1)

    def _write_split(self, excerpt: str, split: Split) -> Path:
        folder, tests = self._folder(excerpt, split), self._tests[excerpt, split]
        classes = "".join(f"{label}\n" for label in self._data.classes())
        self._of(excerpt).write(folder / "train", split.train, {"classes": classes})
        unwanted = {*folder.glob("test*/"), folder / "train" / COPIES} - {folder / f"test{tag}" for tag in tests}
        if self._copies and excerpt == FULL:
            self._of(COPIES).write(folder / "train" / COPIES, split.train, {})
            unwanted.remove(folder / "train" / COPIES)
        for tag, (tested, speakers) in tests.items():
            tested.write(folder / f"test{tag}", speakers, {LEAVE_ONE_OUT: "true\n" if tag == ".per-speaker" else None})
        for directory in (each for each in unwanted if (each / LISTING).exists()):
            write_own(directory, DataDir().tables() | dict.fromkeys((FEATURES_FILE, LEAVE_ONE_OUT)), last=True)
            with suppress(OSError):
                directory.rmdir()
        return folder

    def write(self) -> None:
        """The largest come first, so that no core idles at the end of a stage."""
        order = sorted(self._tests, key=lambda each: (-len(each[1].train), each[0] != FULL))
        folders = [self._write_split(excerpt, split) for excerpt, split in order]
        self._write_split(FULL, Split(ALL, frozenset(self._data.spk2fold), frozenset()))
        update_text(self._root / "splits.txt", "".join(f"{folder.relative_to(self._root)}\n" for folder in folders))
        update_text(self._root / "fusion" / PROTOCOLS_FILE, to_json(self._protocols))
        update_text(self._root / "fusion" / "choices.txt", "".join(f"{line}\n" for line in self._choices))
