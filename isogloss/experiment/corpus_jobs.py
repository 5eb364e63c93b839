"""What every recipe does with its corpora: stage 0, and the shards that stage 1 works on."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from isogloss.arrays import blocks
from isogloss.errors import InputError
from isogloss.experiment.features import shard_list
from isogloss.experiment.inventory import FINGERPRINTS, LEVELS, measure_files, part_count, read_inventory
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import Layout, data_files
from isogloss.experiment.settings import CommonSettings
from isogloss.files import read_json, to_json, update_text
from isogloss.kaldi.data_dir import DataDir
from isogloss.links.base import Link
from isogloss.links.whisper import Whisper
from isogloss.whisper.weights import OWN, WHISPER_FILES, encoder_folder

_SECONDS_PER_SHARD = 1800


def _tests(layout: Layout, settings: CommonSettings) -> dict[str, Layout]:
    return {f"test{number}": layout.test(number) for number in range(1, len(settings.test_corpora) + 1)}


def _share_out(data: DataDir, count: int, folder: Callable[[int], Path]) -> list[Path]:
    """Writes data directories of about as many recordings each, and no more than `count` of them."""
    recordings, folders = list(data.by_recording().values()), []
    for number, part in enumerate(blocks(len(recordings), math.ceil(len(recordings) / count)), 1):
        folders.append(folder(number))
        data.audio_only(utterance for recording in recordings[part] for utterance, _ in recording).write(folders[-1])
    return folders


def inspection_jobs(layout: Layout, settings: CommonSettings) -> Waves:
    jobs: dict[Path, list[Job]] = {}
    for name, each in ({"corpus": layout} | _tests(layout, settings)).items():
        data = DataDir.read(each.corpus)
        parts = _share_out(data, part_count(data), each.inspected)
        jobs[each.inventory] = [
            Job(
                f"inspect/{name}/part{number}",
                [
                    "inspect-audio.py",
                    *option_words(speech_detector=settings.speech_detector),
                    part,
                    part / each.inventory.name,
                ],
                data_files(part, "wav.scp", "segments"),
                [part / name for name in (each.inventory.name, LEVELS, FINGERPRINTS)],
            )
            for number, part in enumerate(parts, 1)
        ]
    yield [job for own in jobs.values() for job in own]
    for inventory, own in jobs.items():
        update_text(inventory, to_json({key: facts for job in own for key, facts in read_json(job.outputs[0]).items()}))


def inspected_files(layout: Layout) -> list[Path]:
    measures = (path for name in (LEVELS, FINGERPRINTS) for path in measure_files(layout, name))
    return [*data_files(layout.corpus), layout.inventory, *measures]


def checking_jobs(layout: Layout, settings: CommonSettings) -> list[Job]:
    return [
        Job(
            f"apart/{name}",
            ["check-test-corpus.py", layout.root, test.root],
            [*inspected_files(layout), *inspected_files(test)],
            [],
        )
        for name, test in _tests(layout, settings).items()
    ]


def preparation_jobs(layout: Layout, settings: CommonSettings) -> Waves:
    yield from inspection_jobs(layout, settings)
    options = option_words(folds=settings.folds, seed=settings.seed, sample_rate=settings.sample_rate)
    outputs = [
        *data_files(layout.data, "wav.scp", "utt2spk", "spk2utt", "utt2lang", "spk2fold"),
        layout.rate_file,
        layout.band_file,
        layout.findings_file,
        layout.classes_file,
    ]
    folds = Job("folds", ["prepare-data.py", *options, layout.root], inspected_files(layout), outputs)
    yield [folds, *checking_jobs(layout, settings)]


def write_shards(layout: Layout, data: DataDir) -> list[Path]:
    """Data directories that share out the audio. They follow from the corpus alone, so another --nj redoes nothing."""
    seconds = sum(facts.seconds for facts in read_inventory(layout.inventory).values())
    return _share_out(data, 2 * max(1, math.ceil(seconds / _SECONDS_PER_SHARD / 2)), partial(shard_list, layout))


def encoder_jobs(layout: Layout, settings: CommonSettings, links: Iterable[Link]) -> list[Job]:
    """A job for each Whisper encoder in use, which fetches the layers needed. No later job needs the network."""
    depths: dict[str, int] = {}
    for link in links:
        if isinstance(link, Whisper):
            depths[link.size] = max(link.layer, depths.get(link.size, 0))
    folder = settings.whisper_folder
    if OWN in depths and not folder:
        raise InputError(f"whisper-{OWN} stands for your own weights: name their folder with --whisper-folder")
    if len(depths) > 1 and folder:
        raise InputError(f"--whisper-folder is one encoder, and the systems use {len(depths)}: {', '.join(depths)}")
    return [
        Job(
            f"fetch/whisper-{size}",
            ["fetch-whisper.py", *option_words(folder=folder, layers=depth), size, layout.root / encoder_folder(size)],
            [Path(folder, name) for name in WHISPER_FILES if folder],
            [layout.root / encoder_folder(size) / name for name in WHISPER_FILES],
        )
        for size, depth in depths.items()
    ]
