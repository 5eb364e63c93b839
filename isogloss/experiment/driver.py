"""What a recipe asks between its jobs: may this run start, and which jobs are next."""

import logging
from typing import Any

from isogloss.devices import device_named, require_device
from isogloss.errors import InputError, some_of
from isogloss.experiment.jobs import Records
from isogloss.experiment.layout import Layout
from isogloss.experiment.outputs import Outputs
from isogloss.experiment.plan import LAST_STAGE, Plan
from isogloss.experiment.settings import CommonSettings, Settings, systems_within, task_of
from isogloss.swap.binaries import require_stages

log = logging.getLogger(__name__)

_USUAL_HIGHEST_RATE = 48000


def _plan(layout: Layout) -> Any:
    """Each task's modules are imported only for its own runs."""
    if (task := task_of(layout.settings)) == "gender":
        from isogloss.gender.plan import GenderPlan

        return GenderPlan(layout)
    if task == "recognition":
        from isogloss.asr.plan import AsrPlan

        return AsrPlan(layout)
    return Plan(layout)


def start(layout: Layout, settings: CommonSettings, forced: int, local: bool = False) -> None:
    """Stores the settings. With a stage to force, checks the stages before it, and forgets it and those after.

    If jobs are `local`, this machine must have their device.
    """
    if isinstance(settings, Settings):  # a misspelt system fails before any work
        settings.check_systems(max(settings.sample_rate, _USUAL_HIGHEST_RATE))
    require_stages(settings.kaldi_stages)
    (device_named if local else require_device)(settings.device)
    if not layout.settings.exists():  # whatever is there already is not ours
        Outputs(layout).save()
    settings.write(layout.settings)
    Outputs(layout).take_over()
    if forced < 0:
        return
    plan, by_other_code = _plan(layout), False
    for stage in range(min(forced, LAST_STAGE + 1)):
        records = Records(layout, stage)
        for wave in plan.waves(stage):
            if stale := records.stale(wave, any_code=True):
                raise InputError(
                    f"stage {stage} is not up to date (its job {stale[0].name} has not run with these options and "
                    "inputs), "
                    f"so stage {forced} cannot start. Run with --stage {stage}, "
                    "or with no --stage to redo only what changed"
                )
            by_other_code |= bool(records.stale(wave))
    if by_other_code:
        log.warning(
            "isogloss or its libraries have changed since the stages before %d ran. They are kept, as --stage asks: "
            "run with no --stage to redo them",
            forced,
        )
    for stage in range(forced, LAST_STAGE + 1):
        Records(layout, stage).forget()


def queue_next(layout: Layout, stage: int, done: int) -> tuple[int, int, int]:
    """Queues the first wave after the first `done` that has work. Returns its number, jobs and GPUs a job."""
    plan, records = _plan(layout), Records(layout, stage)
    if stage == 1 and not done and isinstance(plan, Plan):
        kept = set(systems_within(plan.settings.systems, layout.rate()))
        if dropped := sorted({name.partition("/")[0] for name in set(plan.settings.systems) - kept}):
            log.info(
                "leaving out the front ends that reach above the audio's %g Hz: %s",
                layout.rate() / 2,
                some_of(dropped, 18),
            )
    for number, wave in enumerate(plan.waves(stage), 1):
        if number <= done:
            records.note_outputs(wave)
        elif stale := records.stale(wave):
            records.enqueue(stale, plan.settings.device)
            return number, len(stale), int(plan.settings.device == "cuda" and any(job.on_device for job in stale))
    records.save_checksums()
    return done, 0, 0
