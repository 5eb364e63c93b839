"""The jobs of each stage of the recogniser recipe. Stage 1, the accent model, is a recipe of its own."""

from collections.abc import Callable
from pathlib import Path

from isogloss.asr.experiment import AsrExperiment
from isogloss.asr.routing import UNSURE
from isogloss.asr.sphinx import MODEL_FILES
from isogloss.experiment.corpus_jobs import checking_jobs, inspected_files, inspection_jobs
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import data_files

_AUDIO = ("wav.scp", "segments", "utt2spk")


class AsrPlan(AsrExperiment):
    def waves(self, stage: int) -> Waves:
        stages: dict[int, Callable[[], Waves]] = {
            0: self._preparation,
            2: self._adaptation,
            3: self._identification,
            4: lambda: self._decoding(to_speaker=False),
            5: lambda: self._decoding(to_speaker=True),
            6: self._report,
        }
        return stages.get(stage, lambda: iter([]))()

    def _model_files(self, accent: str) -> list[Path]:
        return [self.model(accent) / name for name in MODEL_FILES]

    def _preparation(self) -> Waves:
        layout, settings = self.layout, self.settings
        yield from inspection_jobs(layout, settings)
        yield checking_jobs(layout, settings)
        listed = [path for each in (layout, *self.test_layouts) for path in inspected_files(each)]
        outputs = [
            path
            for data in (self.train_data, self.test_data)
            for path in data_files(data, "wav.scp", "utt2spk", "text")
        ]
        yield [Job("speakers", ["prepare-asr-data.py", layout.root], [*listed, layout.settings], outputs)]

    def _adaptation(self) -> Waves:
        unadapted, jobs = self.model(UNSURE), []
        self.standard_accent  # noqa: B018  # a misspelt one is refused before the work
        yield [Job("unadapted", ["sphinx-copy-model.py", unadapted], [], self._model_files(UNSURE))]
        for accent, data in self.adaptation_data().items():
            model = self.model(accent)
            data.write(listing := self.layout.data / model.name)
            inputs = [*data_files(listing, *_AUDIO, "text"), *self._model_files(UNSURE)]
            jobs.append(
                Job(model.name, ["sphinx-adapt.py", unadapted, listing, model], inputs, self._model_files(accent))
            )
        yield jobs

    def _identification(self) -> Waves:
        settings = self.settings
        options = option_words(seconds=list(map(str, settings.seconds)), min_probability=settings.min_probability)
        outputs = list(map(self.decisions, settings.seconds))
        command = ["identify-accents.py", *options, self.accent_model, self.test_data, outputs[0].parent.parent]
        model = [
            self.accent_model / "model.json",
            *sorted(path for path in self.accent_model.rglob("*") if path.is_file()),
        ]
        yield [Job("identify", command, [*data_files(self.test_data, *_AUDIO), *model], outputs)]

    def _decoding(self, to_speaker: bool) -> Waves:
        """A job is given a speaker's audio, and neither their words nor their accent."""
        for speaker, utterances in self.test.spk2utt().items():
            data = self.test.audio_only(utterances)
            data.utt2spk = dict.fromkeys(utterances, speaker)
            data.write(self.speaker_data(speaker))

        def job(speaker: str, accent: str) -> Job:
            output, first_pass = self.hypotheses(accent, speaker, to_speaker), self.hypotheses(accent, speaker, False)
            options = option_words(first_pass=first_pass) if to_speaker else []
            return Job(
                f"{self.model(accent).name}/{self.speaker_data(speaker).name}",
                ["sphinx-decode.py", *options, self.model(accent), self.speaker_data(speaker), output.parent],
                [
                    *data_files(self.speaker_data(speaker), *_AUDIO),
                    *self._model_files(accent),
                    *[first_pass] * to_speaker,
                ],
                [output],
            )

        wanted = [each for each in self.conditions() if each.to_speaker or not to_speaker]
        yield [job(*pair) for pair in sorted({pair for each in wanted for pair in each.accents.items()})]

    def _report(self) -> Waves:
        layout = self.layout
        found = {
            self.hypotheses(accent, speaker, each.to_speaker)
            for each in self.conditions()
            for speaker, accent in each.accents.items()
        }
        inputs = [
            layout.settings,
            *data_files(self.test_data),
            *map(self.decisions, self.settings.seconds),
            *sorted(found),
        ]
        yield [Job("report", ["write-asr-report.py", layout.root], inputs, [layout.results, layout.report])]
