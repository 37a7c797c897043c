"""`make demo`'s script."""
import os
import signal
import subprocess

import pytest

from programs import BUILD, REPO, wait_for


@pytest.fixture
def demo(tmp_path):
    with open(tmp_path / "output", "w") as output:
        process = subprocess.Popen([REPO / "scripts/demo/run", BUILD], stdout=output, stderr=output,
                                   start_new_session=True, env={**os.environ, "TMPDIR": tmp_path},
                                   preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    process.text = (tmp_path / "output").read_text
    yield process
    if process.poll() is None:
        process.terminate()
        process.wait(30)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    assert not list(tmp_path.glob("picket-demo.*"))


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["ctrl-c", "the-script-alone"])
def test_an_interrupt_leaves_nothing_behind(demo, send):
    wait_for(lambda: "Waiting for the first model" in demo.text())
    send(demo.pid, signal.SIGINT)
    assert demo.wait(30) == 130


@pytest.mark.slow
def test_the_demo_ends_with_the_models_alert(demo):
    assert demo.wait(200) == 0, demo.text()
    assert "memory_" in demo.text().split("The trained model raised alert")[1]
