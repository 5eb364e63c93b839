"""A run's settings: checked, stored, remembered, and compared with those that earlier stages ran under."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from isogloss.corpora.combining import corpus_name
from isogloss.devices import device_named, require_device
from isogloss.errors import InputError
from isogloss.evaluation.protocols import FULL, wanted_protocols
from isogloss.extras import require_extra
from isogloss.fusion.rules import RULES
from isogloss.fusion.selection import weighted_members
from isogloss.io.data_dir import FILES
from isogloss.io.files import read_json, read_text, to_json, update_text
from isogloss.io.own_files import adopt
from isogloss.io.program import boolean, names
from isogloss.jobs.code_version import code_version
from isogloss.jobs.queue import FINISHED
from isogloss.jobs.records import RECORD, Records
from isogloss.links.base import Role
from isogloss.links.chain import Tree
from isogloss.links.grid import systems_within
from isogloss.speech.screening import DETECTORS
from isogloss.stages.kaldi.binaries import require_stages

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
LAST_STAGE = 7
Settings = dict[str, Any]  # each option of run.sh by name, as text or as a list of texts

_USUAL_HIGHEST_RATE = 48000
_PATHS = ("corpus", "test_corpus", "config", "vectors", "whisper_folder", "published", "credit", "accent_config")
_LEAST = {"folds": 2, "sample_rate": 8000, "train_speakers": 1, "test_speakers": 1, "adapt_speakers": 1}
_LEAST |= dict.fromkeys(("seed", "copies", "ga_population", "ga_generations", "ga_resamples"), 0)
_SWITCHES = (
    "balanced any_text fuse_by_projection two_level_fusion test_each_fold align "
    "keep_extractors keep_supervectors keep_encoder"
)
# The options that each stage is the first to heed. Systems, protocols and Kaldi's stages are compared apart.
_HEEDED = {
    "recognition": ["seed test_speakers adapt_speakers standard_accent test_corpus", "", "", "seconds min_probability"],
    "": [
        "label seed folds sample_rate speech_detector test_corpus test_each_fold",
        "clip_seconds copies whisper_folder",
        "",
        "keep_extractors keep_supervectors",
        "balanced train_speakers vectors",
        "members fusion_rule ga_population ga_generations ga_resamples fuse_by_projection two_level_fusion any_text",
        "published",
    ],
}


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def test_names(paths: Sequence[str]) -> list[str]:
    """Each test corpus's protocol in the results."""
    return [f"test{number}-{corpus_name(path)}" for number, path in enumerate(paths, 1)]


def _check_values(settings: Settings) -> None:
    for name in settings.keys() & _LEAST.keys():
        if not settings[name].isdecimal() or int(settings[name]) < _LEAST[name]:
            raise InputError(f"{_option(name)} should be a whole number from {_LEAST[name]}, not '{settings[name]}'")
    for name in settings.keys() & set(_SWITCHES.split()):
        try:
            settings[name] = str(boolean(settings[name])).lower()
        except ValueError:
            raise InputError(f"{_option(name)} should be true or false, not '{settings[name]}'") from None
    for name, choices in {"fusion_rule": RULES, "speech_detector": DETECTORS}.items():
        if settings.get(name, choices[0]) not in choices:
            raise InputError(f"{_option(name)} should be one of {', '.join(choices)}, not '{settings[name]}'")
    if not set(stages := names(settings["kaldi_stages"])) <= set("1234"):
        raise InputError(
            f"--kaldi-stages takes some of 1,2,3,4, not {settings['kaldi_stages']}: Kaldi has no other stage"
        )
    require_stages(map(int, stages))


def _check_systems(settings: Settings) -> None:
    rate, protocols = (
        max(int(settings["sample_rate"]), _USUAL_HIGHEST_RATE),
        wanted_protocols(names(settings["protocols"])),
    )
    if unknown := weighted_members(settings["members"]).keys() - set(settings["systems"]):
        raise InputError(f"--members names {min(unknown)}, which is not among the systems")
    for system in Tree(systems_within(settings["systems"], rate), rate).ends:
        if system.link.role == Role.FRAME_SCORER and any(each.refits_per_speaker for each in protocols):
            raise InputError(f"leave-one-speaker-out refits back ends on vectors, and {system.name} has none")
        if system.front_end:
            continue
        if not settings["vectors"]:
            raise InputError(f"{system.name} reads your own vectors: name their scp file with --vectors")
        if cut := [each.name for each in protocols if each.tests_on != FULL]:
            raise InputError(f"--vectors has one vector a whole utterance, so it cannot serve the protocol {cut[0]}")
        if settings["test_corpus"] and not all(name.startswith("vectors/") for name in settings["systems"]):
            raise InputError("systems on --vectors and on audio make no model together, so none for a --test-corpus")


def _new_work(stage: int, old: Settings, new: Settings, rate: int) -> str | None:
    """The option, if any, by which a stage would do something that it has not done."""
    heeded = _HEEDED.get(new["task"], _HEEDED[""])
    if changed := [name for name in "".join(heeded[stage : stage + 1]).split() if old.get(name) != new[name]]:
        return changed[0]
    if "systems" not in new or not stage:
        return None
    if (str(stage) in old["kaldi_stages"]) != (str(stage) in new["kaldi_stages"]):
        return "kaldi_stages"
    if stage == 1 and old["members"] and not new["members"]:  # a choice needs the inner splits
        return "members"
    if stage == 1 and set(names(old["protocols"])) | {FULL} != set(names(new["protocols"])) | {FULL}:
        return "protocols"
    last = (Role.FRONT_END, Role.UBM, Role.EMBEDDING, Role.FRAME_SCORER)[min(stage, 4) - 1]
    before, now = (
        {
            name
            for name, node in Tree(systems_within(each["systems"], rate), rate).nodes.items()
            if node.link.role <= last
        }
        for each in (old, new)
    )
    return "systems" if not now <= before or (stage > 4 and now != before) else None


def _require_earlier_stages(root: Path, settings: Settings, forced: int, records: Records) -> None:
    by_other_code = False
    for stage in range(forced):
        logs, reason = root / "log" / f"stage{stage}", None
        if not (logs / FINISHED).exists() or (finished := read_json(logs / FINISHED))["root"] != str(root):
            reason = "it has not run to its end here"
        elif name := _new_work(stage, finished["settings"], settings, _rate(root)):
            reason = f"{_option(name)} has changed since it ran"
        elif path := next(filter(None, (records.changed_file(logs / job) for job in finished["jobs"])), None):
            reason = f"{path} has changed since it ran"
        if reason:
            raise InputError(
                f"stage {stage} is not up to date, as {reason}, so stage {forced} cannot start. "
                f"Run with --stage {stage}, or with no --stage to redo only what changed"
            )
        by_other_code |= finished["code"] != code_version()
    if by_other_code:
        log.warning(
            "isogloss, its libraries or your links have changed since the stages before %d ran. They are kept, as "
            "--stage asks: run with no --stage to redo them",
            forced,
        )


def _rate(root: Path) -> int:
    path = root / "data" / "sample_rate"
    return int(read_text(path)) if path.exists() else _USUAL_HIGHEST_RATE


def _remembered(root: Path, given: Sequence[tuple[str, str]]) -> str:
    """A path is also given from the experiment, so that a copy of both finds its own."""
    lines = []
    for name, value in given:
        if name in _PATHS and os.path.exists(value):
            whole = os.path.abspath(value)
            lines.append(f"{name}\t{whole}\t{os.path.relpath(whole, root.resolve())}\n")
        else:
            lines.append(f"{name}\t{' '.join(value.split())}\n")
    return "".join(lines)


def take_over(root: Path) -> None:
    """Lists the files that an earlier release wrote in an experiment, so that they can be told from a user's own."""
    for listing in (
        path for name in ("corpus", "data", "shards", "test") for path in list(root.glob(f"{name}/**/wav.scp"))
    ):
        adopt(listing.parent, [*FILES, "spk2utt", "sample_rate", "classes"])
    adopt(root, ["results.tsv"])
    records = Records(root)
    records.take_over(everything=True)
    records.save()


def read_settings(root: Path) -> Settings:
    stored = read_json(root / "settings.json")
    if not isinstance(stored, dict) or stored.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{root} is not an experiment that this release can open: upgrade, or use another --exp")
    return stored


def start(root: Path, values: Mapping[str, Any], given: Sequence[tuple[str, str]], forced: int, is_local: bool) -> None:
    """With a stage to force, checks the stages before it, and forgets it and those after."""
    settings: Settings = {"format_version": FORMAT_VERSION, "task": values.get("label", "recognition"), **values}
    if (root / "settings.json").exists() and (task := read_settings(root)["task"]) != settings["task"]:
        raise InputError(f"{root} is an experiment on {task}, not {settings['task']}: choose another --exp")
    settings["corpus_names"] = list(map(corpus_name, values.get("corpus_names", [])))
    _check_values(settings)
    if settings.get("align") == "true":
        require_extra("asr", "--align", ("pocketsphinx",))
    if "systems" in settings:
        settings["systems"] = " ".join(settings["systems"]).split()
        _check_systems(settings)
    (device_named if is_local else require_device)(settings.pop("device", "cpu"))
    records = Records(root)
    records.take_over(everything=False)
    _require_earlier_stages(root, settings, forced, records)
    records.save()
    update_text(root / "settings.json", to_json(settings))
    update_text(root / "options", _remembered(root, given))
    for stage in range(forced, LAST_STAGE + 1) if forced >= 0 else ():
        for record in [*root.glob(f"log/stage{stage}/**/{RECORD}"), *root.glob(f"log/stage{stage}/{FINISHED}")]:
            record.unlink()
