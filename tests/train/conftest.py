import shutil

import pytest

from . import tiny


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a finished run. Tests must not change it."""
    from jaxsim.train import train

    out = tmp_path_factory.mktemp("trained")
    train(*tiny.task(), out, **tiny.TRAIN)
    return out


@pytest.fixture(autouse=True)
def _no_curves(monkeypatch):
    """Drawing takes longer than these trainings. `trained` is made first, and has its curve."""
    monkeypatch.setattr("jaxsim.train.runner.run.draw_curve", lambda rows, path: None)


@pytest.fixture
def run(trained, tmp_path):
    """A copy of that folder."""
    return shutil.copytree(trained, tmp_path / "run")
