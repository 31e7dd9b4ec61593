import sys

import pytest

from jaxsim import cli


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs `jaxsim` in this process, from an empty folder. Gives (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_jax", lambda: None)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def command(*args):
        monkeypatch.setattr(sys, "argv", ["jaxsim", *map(str, args)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code, *capsys.readouterr()

    yield command
    # A module that one test wrote must not stand in for another's of the same name.
    for source in tmp_path.glob("*.py"):
        sys.modules.pop(source.stem, None)
