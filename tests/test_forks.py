"""Each test runs in a program of its own, since pytest's workers have threads."""

import sys

import pytest
from helpers import DEMO, command, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="isogloss forks only on Linux")

START = """
import os, time
from isogloss.forks import forked_map
from isogloss.io.program import run_guarded
"""


def program(code, **more):
    return run(sys.executable, "-c", START + code, env={"ISOGLOSS_NUM_THREADS": "3"}, **more)


def test_results_come_in_order_from_several_processes():
    code = r"""
texts = [f"{n}\n\udce9" * 20_000 for n in range(10)]
found, makers = zip(*forked_map(lambda n: time.sleep(n % 2 / 50) or (texts[n], os.getpid()), range(10)))
print(list(found) == texts, len(set(makers)))"""
    assert program(code).stdout == "True 3\n"


def test_a_killed_worker_is_an_error_and_not_a_shorter_list():
    code = "run_guarded(lambda: print(list(forked_map(lambda n: n < 4 or os._exit(9), range(9)))))"
    assert "a worker stopped" in program(code, ok=False).stderr


def test_no_worker_is_left_when_the_reader_stops_early():
    code = """
results = forked_map(lambda n: time.sleep(100 * n), range(9))
next(results), results.close()
run_guarded(lambda: print(os.waitpid(-1, os.WNOHANG)))"""
    assert "No child processes" in program(code, ok=False).stderr


def test_classify_prints_the_same_on_any_number_of_cores(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    paths = sorted(DEMO.rglob("*.opus"))[:5]
    one, three = (
        command("classify", "gender", *paths, tmp_path, *paths, env={"ISOGLOSS_NUM_THREADS": count}, ok=False)
        for count in "13"
    )
    assert (one.stdout, one.stderr) == (three.stdout, three.stderr)
    assert len(one.stdout.splitlines()) == 11 and "text.wav" in one.stderr


def test_a_workers_own_error_is_not_blamed_on_memory():
    code = "try: list(forked_map(lambda n: 1 / n, range(4)))\nexcept RuntimeError as error: print(error)"
    assert "ZeroDivisionError" in program(code).stdout
