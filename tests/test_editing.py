"""A user edits their copy of run.sh, or adds a link. The code is taken from the manual."""

import re
import shutil

import pytest
from helpers import DEMO, ROOT, SMALL, command, demo_rows, kaldi_present, need, run, table, write_sheet

from isogloss.gmm.model_files import read_gmm

MANUAL = (ROOT / "docs/extending.md").read_text()
CLIP = DEMO / "audio/synthetic081.opus"


@pytest.fixture
def folder(tmp_path):
    command("new", "recipe", "--corpus", write_sheet(tmp_path / "labels.csv", demo_rows()), cwd=tmp_path)
    return tmp_path / "recipe"


def add_from_manual(folder, name):
    (folder / name).write_text(re.search(rf"(?s)`{name}`:\n\n```\w+\n(.*?)```", MANUAL)[1])
    (folder / name).chmod(0o755)


def replace_step(folder, step, name):
    add_from_manual(folder, name)
    line = re.search(rf"`(step {name} [^`]*)`", MANUAL)[1]
    text, count = re.subn(rf"step steps/{step} (.*\\\n)*.*", line, (folder / "run.sh").read_text())
    assert count == 1
    (folder / "run.sh").write_text(text)


@pytest.mark.slow
def test_the_ubm_line_gives_way_to_kaldis_binaries(folder):
    need(kaldi_present(), "Kaldi is not on the PATH: micromamba create -p DIR -c conda-forge 'kaldi=5.5.1172=cpu*'")
    replace_step(folder, "train_ubms.sh", "local/kaldi_ubms.sh")
    assert "gmm-global-init-from-feats" in run(folder / "run.sh", *SMALL).stderr
    exp, ubm = folder / "exp", "sdc-13-20/ubm-16-1/final.dubm"
    assert not list(exp.glob("log/stage2/**/job.log")) and (exp / "report.html").exists()
    assert read_gmm(exp / "model" / ubm).means == pytest.approx(read_gmm(exp / "splits/all" / ubm).means, abs=1e-4)
    assert float(table(exp / "results.tsv")[0]["accuracy"]) > 50


@pytest.mark.slow
def test_the_scoring_line_gives_way_to_ten_lines_of_python(folder):
    replace_step(folder, "score_systems.sh", "local/cosine.py")
    system = re.search(r"--systems (\S+) --protocols full --stop-stage 6", MANUAL)[1]
    run(folder / "run.sh", "--systems", system, "--protocols", "full", "--stop-stage", "6")
    assert not list(folder.glob("exp/splits/**/*.mat")) and system in (folder / "exp/report.html").read_text()
    assert float(table(folder / "exp/results.tsv")[0]["accuracy"]) > 50


@pytest.mark.slow
def test_a_link_from_local_trains_and_its_model_names_the_code_but_never_runs_it(folder, tmp_path):
    add_from_manual(folder, "local/links.py")
    run(folder / "run.sh", *SMALL[2:], "--systems", "root-power=0.2/cmvn/ubm-8/supervector/lnorm/perceptron")
    model, links = folder / "exp/model", folder / "local/links.py"
    (model / "links.py").write_text("open('ran', 'w')")
    refusal = command("classify", model, CLIP, cwd=tmp_path, ok=False).stderr
    assert "set ISOGLOSS_LINKS to the path of its links.py" in refusal and not (tmp_path / "ran").exists()
    by_file = command("classify", model, CLIP, env={"ISOGLOSS_LINKS": str(links)}).stdout

    (about := tmp_path / "site/mine-1.0.dist-info").mkdir(parents=True)
    shutil.copy(links, tmp_path / "site/mine.py")
    (about / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[isogloss.links]\nroot = mine:RootCepstra\nperceptron = mine:Perceptron\n")
    by_package = command("classify", model, CLIP, env={"PYTHONPATH": f"{ROOT}:{tmp_path}/site"}).stdout
    assert by_file == by_package and len(by_file.splitlines()) == 2


def test_a_step_runs_alone_on_any_data_directory_and_logs_a_command_to_paste(tmp_path):
    run(ROOT / "local/prepare_csv.py", write_sheet(tmp_path / "a.csv", demo_rows(speakers=2)), tmp_path / "data")
    run("make-grid.py", "work", "mfcc/ubm-4-1/ivector-3/ldc", cwd=tmp_path)
    run(ROOT / "steps/make_feats.sh", "work/grid.txt", "data", "data", cwd=tmp_path)
    run(ROOT / "steps/train_ubms.sh", "work/grid.txt", "data", "work", cwd=tmp_path)
    first = (ubm := tmp_path / "work/mfcc/ubm-4-1/final.dubm").read_bytes()
    ubm.unlink()
    log = (tmp_path / "work/log/train_ubms/mfcc/ubm-4-1/job.log").read_text()
    run("bash", "-c", re.search(r"(?m)^# (train-frame-links.py .*)", log)[1], cwd=tmp_path)
    assert ubm.read_bytes() == first
