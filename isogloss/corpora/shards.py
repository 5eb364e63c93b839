"""Sharing out a data directory's audio among jobs."""

import hashlib
import math
from collections import defaultdict
from pathlib import Path

from isogloss.io.data_dir import DataDir
from isogloss.io.files import update_text
from isogloss.io.text_tables import read_pairs

COUNT = "num_jobs"
_SECONDS_PER_SHARD = 1800
_RECORDINGS_PER_SHARD = 1000  # if their lengths are not known yet


def _shard_of(recording: str, count: int) -> int:
    """Linear hashing: a new recording changes one shard, and a new shard takes its recordings from one other."""
    number, reach = int.from_bytes(hashlib.sha256(recording.encode()).digest()[:6]), 1 << (count - 1).bit_length()
    return number % reach if number % reach < count else number % (reach // 2)


def write_shards(source: Path, target: Path) -> int:
    """Writes the data directories `target/1` and up, and returns how many there are."""
    data, durations = DataDir.read(source), source / "utt2dur"
    size = len(data.wav) / _RECORDINGS_PER_SHARD
    if durations.exists():
        size = sum(map(float, read_pairs(durations).values())) / _SECONDS_PER_SHARD
    count = max(2, math.ceil(size))
    members: dict[int, list[str]] = defaultdict(list)
    for recording, parts in data.by_recording().items():
        members[_shard_of(recording, count)] += [utterance for utterance, _ in parts]
    for shard in range(count):
        data.audio_only(members[shard]).write(target / str(shard + 1))
    update_text(target / COUNT, f"{count}\n")
    return count
