import pytest

from fakes import FakeNode, simulated, write_table
from programs import AGENT, PICKET, Daemon, Trainer, run


@pytest.fixture(autouse=True)
def daemons_stop_cleanly():
    yield
    Daemon.stop_all()


@pytest.fixture
def node(tmp_path):
    return FakeNode(tmp_path / "root")


@pytest.fixture
def trainer(tmp_path):
    return Trainer(tmp_path / "trainer")


@pytest.fixture(scope="session")
def agent_models(tmp_path_factory):
    """Two models of node n1, from a recording of the fake node."""
    folder = tmp_path_factory.mktemp("models")
    run(AGENT, "record", "--root", FakeNode(folder / "root").root, "--interval", "10ms",
        "--count", 500, "-o", folder / "n1.csv")
    for seed in 1, 2:
        run(PICKET, "train", "--history", folder, "--seed", seed, "-o", folder / f"{seed}.model")
    return folder / "1.model", folder / "2.model"


@pytest.fixture(scope="session")
def simulated_model(tmp_path_factory):
    """A model of the simulated node n1."""
    folder = write_table(tmp_path_factory.mktemp("simulated") / "n1.csv", simulated(2000))
    run(PICKET, "train", "--history", folder, "-o", folder / "model")
    return folder / "model"
