"""The jobs of each stage, in waves. A wave's jobs can run at once, and may read what earlier waves wrote."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import product
from pathlib import Path

from isogloss.evaluation.folds import ALL, Split
from isogloss.evaluation.protocols import FULL, OTHER_WORDS, Protocol
from isogloss.experiment import features, training_jobs
from isogloss.experiment.corpus_jobs import encoder_jobs, preparation_jobs, write_shards
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import Layout, SplitDir, data_files
from isogloss.experiment.scope import Scope
from isogloss.fusion.selection import FUSION
from isogloss.links.base import Role
from isogloss.links.chain import Node
from isogloss.links.embeddings import OwnVectors
from isogloss.own_files import replaced_directory

log = logging.getLogger(__name__)

LAST_STAGE = 7


class Plan(Scope):
    def waves(self, stage: int) -> Waves:
        stages: list[Callable[[], Waves]] = [
            lambda: preparation_jobs(self.layout, self.settings),
            self._features,
            lambda: training_jobs.frame_models(self.settings, self.uses, self.tree),
            lambda: training_jobs.embeddings(
                self.settings, self.uses, self.tree, "needed" if self.settings.keep_extractors else "none"
            ),
            self._scoring,
            self._fusion,
            self._report,
            self._model,
        ]
        return stages[stage]()

    @cached_property
    def _tests(self) -> list[Layout]:
        return [self.layout.test(number + 1) for number in range(len(self.settings.test_corpora))]

    def _features(self) -> Waves:
        layout, data = self.layout, self.experiment.data
        views = sorted(
            {
                view
                for protocol in self.settings.wanted_protocols()
                for view in (protocol.train_view, protocol.test_view)
            }
        )
        nodes = self.tree.with_role(Role.FRONT_END)
        front_ends = [node.name for node in nodes]
        shards, jobs = write_shards(layout, data), []
        yield encoder_jobs(layout, self.settings, [node.link for node in nodes])
        # An encoder has jobs of its own, so that a change to the quick front ends does not run it again.
        groups: dict[str, list[Node]] = {"": []}
        for node in nodes:
            groups.setdefault(features.front_end(node).pretrained, []).append(node)
        for (shard, listing), (encoder, group) in product(enumerate(shards, 1), groups.items()):
            tables = [
                features.shard_table(layout, view, node.name, table, shard)
                for view in views
                for node in group
                for table in features.front_end(node).tables
            ]
            options = option_words(views=views, speech_detector=self.settings.speech_detector, lengths=not encoder)
            options += self.settings.swapped(1)
            jobs.append(
                Job(
                    f"shard{shard}{encoder.replace('encoders/', '-')}",
                    ["compute-front-ends.py", *options, layout.root, shard, *(node.name for node in group)],
                    [
                        *data_files(listing, "wav.scp", "segments"),
                        layout.rate_file,
                        layout.band_file,
                        *layout.pretrained_files(group),
                    ],
                    [
                        *tables,
                        *(table.with_suffix(".ark") for table in tables),
                        *(features.shard_seconds(layout, view, shard) for view in views if not encoder),
                    ],
                    cost=bool(encoder),
                    on_device=bool(encoder),
                )
            )
        yield jobs
        inputs = [layout.inventory, *(path for job in jobs for path in job.outputs if path.suffix != ".ark")]
        outputs = [
            *(path for view in views for node in nodes for path in training_jobs.frame_tables(layout, view, node)),
            *map(layout.speech_seconds, views),
        ]
        command = ["join-front-ends.py", *option_words(views=views), layout.root, len(shards), *front_ends]
        yield [Job("join", command, inputs, outputs), *self._gender_guesses()]

    def _gender_guesses(self) -> Iterator[Job]:
        """For systems with a model a gender, on a corpus that does not give every speaker's."""
        layout = self.layout
        if not self.experiment.data.spk2gender and any(node.link.gendered for node in self.tree.ends):
            command = ["guess-genders.py", "--require-all=false", "gender", layout.data, layout.guessed_genders]
            inputs = data_files(layout.data, "wav.scp", "segments", "utt2spk")
            yield Job("genders", command, inputs, [layout.guessed_genders])

    def _scoring(self) -> Waves:
        jobs = training_jobs.back_ends(self.settings, self.uses, self.tree)
        if any(protocol.refits_per_speaker for protocol in self.protocols):
            outer = {rotation.test.split for rotation in self.experiment.rotations}
            uses = [use for use in self.uses if use.directory.view == FULL and use.split in outer]
            jobs += training_jobs.back_ends(self.settings, uses, self.tree, per_speaker=True)
        yield jobs

    def _held_out_inputs(self, protocols: Iterable[Protocol], systems: Sequence[Node]) -> list[Path]:
        scores = [path for protocol in protocols for path in self.experiment.held_out(protocol).files(systems)]
        lengths = {self.layout.speech_seconds(protocol.test_view): None for protocol in self.protocols}
        speakers = data_files(self.layout.data, "utt2spk", "utt2lang", "spk2fold", "spk2group")
        return [*speakers, *lengths, self.layout.classes_file, self.layout.systems_file, *scores]

    @cached_property
    def _selections(self) -> dict[tuple[Protocol, str], Path]:
        targets = [ALL, *(rotation.name for rotation in self.experiment.rotations)]
        choosers = [protocol for protocol in self.protocols if not protocol.members_from]
        return {
            (protocol, target): self.layout.selection(protocol.name, target)
            for protocol in choosers
            for target in targets
        }

    @cached_property
    def _protocol_options(self) -> list[str]:
        return option_words(seed=self.settings.seed, protocols=[protocol.name for protocol in self.protocols])

    def _judges(self, protocol: Protocol) -> tuple[Protocol, ...]:
        """The protocols on whose votes this one's members are chosen."""
        both = tuple(each for each in self.protocols if each.name in (FULL, OTHER_WORDS))
        return both if self.settings.any_text and protocol in both else (protocol,)

    def _fusion(self) -> Waves:
        layout, systems = self.layout, self.tree.ends
        # Protocols with the same judges get the same members, so one job serves them.
        choices = dict.fromkeys((self._judges(protocol), target) for protocol, target in self._selections)
        yield [
            Job(
                f"choose/{judges[0].name}/{target}",
                [
                    "choose-members.py",
                    *option_words(**asdict(self.settings.fusion)),
                    layout.root,
                    ",".join(judge.name for judge in judges),
                    target,
                ],
                [
                    *self._held_out_inputs([], systems),
                    *(path for judge in judges for path in self.experiment.for_choosing(judge, target).files(systems)),
                ],
                [self._selections[judge, target] for judge in judges],
            )
            for judges, target in choices
        ]
        inputs = [
            *self._held_out_inputs(self.protocols, systems),
            *self._selections.values(),
            layout.corpus / "utt2spk",
        ]
        outputs = [
            layout.fold_results,
            layout.fusion / "utt2hyp",
            *(layout.fused_scores(protocol.name) for protocol in self.protocols),
        ]
        yield [Job("fuse", ["fuse-systems.py", *self._protocol_options, layout.root], inputs, outputs)]

    def _report_job(self, tests: Sequence[Layout]) -> Job:
        layout, published = self.layout, self.settings.published
        outer = [SplitDir(layout, FULL, rotation.test.split.name) for rotation in self.experiment.rotations]
        shown = [node for node in self.tree.nodes.values() if node.link.role != Role.EMBEDDING]
        inputs = [
            layout.fold_results,
            layout.findings_file,
            layout.data / "lang2region",
            *(layout.fused_scores(protocol.name) for protocol in self.protocols),
            *self._selections.values(),
            *self._held_out_inputs(self.protocols, self.tree.ends),
            *(path for split in outer for path in split.model_files(shown)),
            *data_files(layout.data, "spk2gender", "text"),
            *([Path(published)] if published else []),
            *(path for test in tests for path in (test.results, test.corpus / "utt2lang")),
            # Stage 6 writes the report without the test corpora, so each time it does, this must follow.
            *[layout.logs(6) / "report" / "job.log"] * bool(tests),
        ]
        options = [*self._protocol_options, *option_words(published=published, tests=len(tests))]
        return Job("report", ["write-report.py", *options, layout.root], inputs, [layout.report])

    def _report(self) -> Waves:
        yield [self._report_job([])]

    def _model(self) -> Waves:
        layout, speakers = self.layout, frozenset(self.experiment.data.spk2fold)
        members = layout.tree(layout.fusions(FULL, ALL)[FUSION].members)
        if any(isinstance(node.link, OwnVectors) for node in members.nodes.values()):
            log.info("no model is written: its systems read --vectors, which isogloss cannot compute from audio")
            with replaced_directory(layout.model):  # by nothing but the user's own files
                pass
            return
        uses = [self.use(FULL, Split(ALL, speakers, frozenset()), [])]
        yield from training_jobs.frame_models(self.settings, uses, members)
        yield from training_jobs.embeddings(self.settings, uses, members, "all")
        yield training_jobs.back_ends(self.settings, uses, members)
        inputs = [
            *uses[0].directory.model_files(members.nodes.values()),
            *layout.pretrained_files(members.nodes.values()),
            *self._held_out_inputs(self.protocols, members.ends),
        ]
        inputs += [*self._selections.values(), layout.inventory, layout.rate_file, layout.band_file]
        inputs += dict.fromkeys(path for node in members.ends for path in training_jobs.scoring_inputs(uses[0], [node]))
        described = layout.model / "model.json"
        copies = [layout.model / node.name / name for node in members.nodes.values() for name in node.link.files]
        options = [*self._protocol_options, *option_words(speech_detector=self.settings.speech_detector)]
        outputs = [described, *copies, layout.calibration_errors]
        yield [Job("export", ["export-model.py", *options, layout.root], inputs, outputs)]
        yield [
            Job(
                f"test{number}",
                ["test-model.py", *option_words(name=name), layout.model, test.root],
                [described, *copies, *data_files(test.corpus)],
                [test.results, test.root / "utt2hyp"],
            )
            for number, (test, name) in enumerate(zip(self._tests, self.settings.test_names(), strict=True), 1)
        ]
        report = self._report_job(self._tests)
        command = ["write-model-card.py", *option_words(seed=self.settings.seed, tests=len(self._tests)), layout.root]
        card = Job(
            "card", command, [*report.inputs, described, layout.calibration_errors], [layout.model / "README.md"]
        )
        yield [card, report] if self._tests else [card]
