import sys

import pytest

from jaxsim import adapters

from .worlds import lanes


@pytest.mark.parametrize(
    ("adapt", "module", "command"),
    [
        (adapters.to_pettingzoo, "pettingzoo", 'pip install ".[pettingzoo]"'),
        (adapters.to_gymnax, "gymnax", 'pip install ".[gymnax]"'),
        (adapters.to_jaxmarl, "jaxmarl", "pip install jaxmarl"),
        (adapters.to_sb3, "stable_baselines3", "pip install stable-baselines3"),
        (adapters.to_torchrl, "torchrl", 'pip install ".[torchrl]"'),
    ],
)
def test_a_missing_library_gets_its_install_command(adapt, module, command, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError) as raised:
        adapt(*lanes())
    assert command in str(raised.value)
