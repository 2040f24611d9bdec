"""Long calls: other threads, progress and Ctrl-C."""

import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from orderpar import Experiment, InputError

# Each would take hours.
TRAINING = {"model": "perceptron", "time": {"alpha_max": 1e7}}
PATHS = {
    "model": "two-layer",
    "teacher": {"hidden": 2},
    "time": {"alpha_max": 100},
    "theory": {"fluctuations": "diffusion", "paths": 100_000},
}


def interrupted(program, sign, sent=signal.SIGINT):
    """The exit code and the rest of standard error, after Ctrl-C once that has shown `sign`."""
    child = subprocess.Popen(program, stderr=subprocess.PIPE)
    try:
        shown = b""
        while sign not in shown:
            more = child.stderr.read1()
            assert more, shown
            shown += more
        child.send_signal(sent)
        # The promise is two seconds. The rest is for a busy machine.
        rest = child.communicate(timeout=20)[1].decode()
        return child.returncode, rest
    finally:
        child.kill()


@pytest.mark.parametrize(
    ("keys", "call", "sign"),
    [(TRAINING, "run('out',", b"training"), (PATHS, "theory(finite_size=True,", b"paths")],
)
def test_ctrl_c_stops_a_call_and_keeps_its_work(keys, call, sign, command):
    program = f"import orderpar; orderpar.Experiment(**{keys}).{call} progress=True)"
    _, rest = interrupted([sys.executable, "-c", program], sign)
    assert rest.rstrip().endswith("KeyboardInterrupt")
    if keys is TRAINING:
        assert json.loads(command("status", "out", "--json").stdout)["examples_done"] > 0


def test_sigterm_saves_a_folders_work_and_ends_the_program(command):
    program = f"import orderpar; orderpar.Experiment(**{TRAINING}).run('out', progress=True)"
    code, _ = interrupted([sys.executable, "-c", program], b"training", signal.SIGTERM)
    assert code == -signal.SIGTERM
    assert json.loads(command("status", "out", "--json").stdout)["examples_done"] > 0


def test_ctrl_c_ends_the_command_with_its_own_code():
    Path("x.toml").write_text(Experiment(**TRAINING).toml)
    code, rest = interrupted([sys.executable, "-m", "orderpar", "run", "x.toml"], b"training:")
    assert code == 130 and "the same command resumes" in rest and "Traceback" not in rest


def test_another_thread_runs_while_a_call_does():
    """The other thread ends the call, which it could not do without the GIL."""
    main = threading.main_thread().ident
    threading.Timer(0.3, signal.pthread_kill, [main, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        Experiment(**TRAINING).simulate(progress=False)


def test_threads_change_nothing_and_a_log_stays_empty(committee, capfd):
    assert (committee.simulate(threads=1).runs() == committee.simulate(threads=3).runs()).all()
    assert capfd.readouterr() == ("", "")
    with pytest.raises(InputError) as caught:
        committee.simulate(threads=0)
    assert caught.value.key == "threads"
