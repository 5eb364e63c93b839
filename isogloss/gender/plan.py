"""The jobs of each stage of a gender recipe."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from isogloss.experiment.corpus_jobs import encoder_jobs, preparation_jobs, write_shards
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import data_files
from isogloss.files import update_text
from isogloss.gender.deciding import loop_back_file
from isogloss.gender.encoded import WHISPER, whisper_nodes
from isogloss.gender.network import Networks
from isogloss.gender.settings import Corpus, GenderExperiment, GenderSplit
from isogloss.gender.tables import NETWORKS, THESIS_TABLES, model_files, table_names
from isogloss.kaldi.text_tables import format_pairs, read_pairs
from isogloss.model import DESCRIPTION


def _tables(directory: Path, names: Iterable[str]) -> list[Path]:
    return [directory / f"{name}.scp" for name in names]


def _read_by(models: Sequence[str]) -> Sequence[str]:
    return table_names(WHISPER in models)[len(THESIS_TABLES) :] if NETWORKS in models else THESIS_TABLES


class GenderPlan(GenderExperiment):
    def waves(self, stage: int) -> Waves:
        stages: list[Callable[[], Waves]] = [
            lambda: preparation_jobs(self.layout, self.settings),
            self._features,
            lambda: iter([self._training(self.splits, self.settings.codebooks())]),
            lambda: iter(
                [
                    self._training(self.splits, self.settings.defaults())
                    + self._training(self.splits, self.settings.pitch_models())
                ]
            ),
            self._scoring,
            self._deciding,
            self._report,
            self._model,
        ]
        return stages[stage]()

    def _features(self) -> Waves:
        settings, computing, joining = self.settings, [], []
        names, nodes = table_names(bool(settings.whisper)), whisper_nodes(settings.whisper)
        yield encoder_jobs(self.layout, settings, [node.link for node in nodes])
        for corpus in self.corpora:
            copies = settings.copies if corpus is self.training else 0
            options = option_words(
                sample_rate=self.rate, clip_seconds=settings.clip_seconds, copies=copies, seed=settings.seed
            )
            options += option_words(speech_detector=settings.speech_detector, band=list(map(str, self.layout.band())))
            options += settings.swapped(1) + (
                option_words(whisper=settings.whisper, exp=self.layout.root) if nodes else []
            )
            shards = write_shards(corpus.layout, corpus.data)
            parts = [corpus.features / "parts" / shard.name for shard in shards]
            for shard, part in zip(shards, parts, strict=True):
                outputs = [*_tables(part, names), *(table.with_suffix(".ark") for table in _tables(part, names))]
                command = ["compute-voice-features.py", *options, shard, part]
                computing.append(
                    Job(
                        f"{corpus.tag}/shard{shard.name}",
                        command,
                        [*data_files(shard, "wav.scp", "segments"), *self.layout.pretrained_files(nodes)],
                        outputs,
                        copies,
                    )
                )
            command = [
                "join-voice-features.py",
                *["--whisper=true"] * bool(nodes),
                corpus.layout.inventory,
                corpus.features,
                *parts,
            ]
            inputs = [corpus.layout.inventory, *(table for part in parts for table in _tables(part, names))]
            joining.append(Job(f"{corpus.tag}/join", command, inputs, _tables(corpus.features, names)))
        yield computing
        yield joining

    def _training(self, splits: Sequence[GenderSplit], models: Sequence[str]) -> list[Job]:
        data, features = self.training.data, self.training.features

        def job(split: GenderSplit) -> Job:
            labels, speakers = (
                (split.labels, split.train) if NETWORKS in models else (split.thesis_labels, split.thesis_train)
            )
            keys = [key for key in read_pairs(features / "feats.scp") if data.utt2spk[key] in speakers]
            update_text(labels, format_pairs({key: data.utt2lang[key] for key in keys}))
            codebooks = model_files(split.path, sorted({model.partition("/")[0] for model in models if "/" in model}))
            command = [
                "train-gender-models.py",
                *option_words(seed=self.settings.seed),
                features,
                labels,
                split.path,
                *models,
            ]
            name = f"train/{split.path.name}/{NETWORKS if NETWORKS in models else 'thesis'}"
            return Job(
                name,
                command,
                [labels, *_tables(features, _read_by(models)), *codebooks],
                list(model_files(split.path, models)),
            )

        return list(map(job, splits)) if models else []

    def _scores(self, split: GenderSplit, corpus: Corpus, models: Sequence[str]) -> Job:
        return Job(
            f"score/{split.path.name}/{corpus.tag}/{NETWORKS if NETWORKS in models else 'thesis'}",
            ["score-gender-models.py", corpus.features, split.path, corpus.tag, *models],
            [*_tables(corpus.features, _read_by(models)), *model_files(split.path, models)],
            [split.scores(model, corpus) for model in models],
        )

    def _scoring_jobs(self) -> list[Job]:
        groups = [
            models
            for models in ([*self.settings.codebooks(), *self.settings.pitch_models()], self.settings.defaults())
            if models
        ]
        return [
            self._scores(split, corpus, models) for models in groups for split in self.splits for corpus in self.corpora
        ]

    def _scoring(self) -> Waves:
        yield self._scoring_jobs()

    def _described(self) -> list[Path]:
        """What the jobs that read the whole experiment learn its shape from."""
        return [
            self.layout.settings,
            self.layout.findings_file,
            self.layout.band_file,
            self.layout.rate_file,
            *(path for corpus in self.corpora for path in (*data_files(corpus.listing), corpus.features / "feats.scp")),
        ]

    def _thesis_files(self) -> list[Path]:
        models = [*self.settings.codebooks(), *self.settings.pitch_models()]
        return [path for split in self.splits for path in model_files(split.path, models)]

    def _deciding(self) -> Waves:
        layout, looped = self.layout, self.corpora if self.settings.pitch_models() else []
        yield [
            Job(
                f"loop-back/{corpus.tag}",
                ["apply-loop-back.py", layout.root, self.corpora.index(corpus)],
                [*self._described(), *self._thesis_files()],
                [loop_back_file(self, corpus)],
            )
            for corpus in looped
        ]
        inputs = [
            *self._described(),
            *(path for job in self._scoring_jobs() for path in job.outputs),
            *(loop_back_file(self, corpus) for corpus in looped),
        ]
        outputs = [layout.fold_results, *(layout.fusion / name for name in ("utt2hyp", "by-gender.tsv", "shifts.tsv"))]
        yield [Job("measure", ["measure-gender.py", layout.root], inputs, outputs)]

    def _report(self) -> Waves:
        layout = self.layout
        inputs = [
            *self._described(),
            *self._thesis_files(),
            layout.fold_results,
            layout.fusion / "by-gender.tsv",
            layout.fusion / "shifts.tsv",
        ]
        yield [Job("report", ["write-gender-report.py", layout.root], inputs, [layout.report])]

    def _model(self) -> Waves:
        layout, final = self.layout, self.final
        yield self._training([final], self.settings.defaults())
        yield [self._scores(final, corpus, self.settings.defaults()) for corpus in self.tests]
        scores = [
            *(split.scores(model, self.training) for split in self.splits for model in self.settings.defaults()),
            *(final.scores(model, corpus) for corpus in self.tests for model in self.settings.defaults()),
        ]
        scores += [
            *_tables(self.training.features, _read_by(self.settings.defaults())),
            *layout.pretrained_files(whisper_nodes(self.settings.whisper)),
        ]
        inputs = [*self._described(), *scores, *model_files(final.path, self.settings.defaults()), layout.fold_results]
        yield [
            Job(
                "export",
                ["export-gender-model.py", layout.root],
                inputs,
                [
                    layout.model / DESCRIPTION,
                    *(path for each in Networks.files(layout.model) for path in each),
                    *(corpus.layout.results for corpus in self.tests),
                ],
            )
        ]
