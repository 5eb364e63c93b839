"""What every recipe does with its corpora: stage 0, and the shards that stage 1 works on."""

import math
from pathlib import Path

from isogloss.arrays import blocks
from isogloss.experiment.features import shard_list
from isogloss.experiment.jobs import Job, Waves, option_words
from isogloss.experiment.layout import Layout, data_files
from isogloss.experiment.preparation import read_inventory
from isogloss.experiment.settings import CommonSettings
from isogloss.kaldi.data_dir import DataDir

_SECONDS_PER_SHARD = 1800


def preparation_jobs(layout: Layout, settings: CommonSettings) -> Waves:
    corpora = {"corpus": layout} | {
        f"test{number}": layout.test(number) for number in range(1, len(settings.test_corpora) + 1)
    }
    yield [
        Job(
            f"inspect/{name}",
            ["inspect-audio.py", each.corpus, each.inventory],
            data_files(each.corpus, "wav.scp", "segments"),
            [each.inventory],
        )
        for name, each in corpora.items()
    ]
    options = option_words(folds=settings.folds, seed=settings.seed, sample_rate=settings.sample_rate)
    outputs = [
        *data_files(layout.data, "wav.scp", "utt2spk", "spk2utt", "utt2lang", "spk2fold"),
        layout.rate_file,
        layout.classes_file,
    ]
    yield [
        Job(
            "folds",
            ["prepare-data.py", *options, layout.root],
            [*data_files(layout.corpus), layout.inventory],
            outputs,
        )
    ] + [
        Job(
            f"apart/{name}",
            ["check-test-corpus.py", layout.root, test.root],
            [*data_files(layout.corpus), *data_files(test.corpus), layout.inventory, test.inventory],
            [],
        )
        for name, test in corpora.items()
        if test is not layout
    ]


def write_shards(layout: Layout, data: DataDir) -> list[Path]:
    """Data directories that share out the audio. They follow from the corpus alone, so another --nj redoes nothing."""
    recordings = list(data.by_recording().values())
    seconds = sum(facts.seconds for facts in read_inventory(layout.inventory).values())
    count = 2 * max(1, math.ceil(seconds / _SECONDS_PER_SHARD / 2))
    shards = []
    for number, part in enumerate(blocks(len(recordings), math.ceil(len(recordings) / count)), 1):
        shards.append(shard_list(layout, number))
        data.audio_only(utterance for recording in recordings[part] for utterance, _ in recording).write(shards[-1])
    return shards
