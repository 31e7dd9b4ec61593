"""Environments for the peers and the census, installed from PyPI apart from the project's.

`python -m benchmarks.environments NAME` installs one and prints its Python.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# For each: the Pythons that it runs on, and what to install.
ENVIRONMENTS = {
    "pogema": (">=3.10,<3.13", ["pogema==1.4.0"]),
    "jumanji": (">=3.11", ["jumanji>=1.1,<1.2", "dm-tree"]),  # imported, but not declared
    "lbforaging": (">=3.11", ["lbforaging==2.0.0"]),
    "rware": (">=3.11", ["rware==2.0.0"]),
    "rware-trained": (">=3.11", ["rware==2.0.0", "--editable", f"{ROOT}[train]"]),
    "magent": (">=3.11", ["magent2==0.3.4"]),
    "magent-trained": (">=3.11", ["magent2==0.3.4", "--editable", f"{ROOT}[train]"]),
    "jaxmarl": (">=3.11", ["jaxmarl>=0.2,<0.3", "--editable", str(ROOT)]),  # for the adapter
    "torchrl": (">=3.11", ["--editable", f"{ROOT}[torchrl]"]),  # likewise
    # The version that is known to compile for a GPU that is not there.
    "census": (">=3.12", ["jax[cuda13]==0.11.2", "--editable", f"{ROOT}[train]"]),
    "gpu": (">=3.11", ["--editable", f"{ROOT}[cuda,train]"]),
}


def python_of(name: str) -> str:
    pythons, requirements = ENVIRONMENTS[name]
    folder, uv = ROOT / f".venv-{name}", os.environ.get("UV", "uv")
    if not folder.exists():
        subprocess.run([uv, "venv", "-q", "--no-project", "--python", pythons, folder], check=True)
    install = uv, "pip", "install", "-q", "--compile-bytecode", "--python", folder
    subprocess.run([*install, *requirements], check=True)
    return str(folder / "bin" / "python")


def pogema_beside_jaxsim() -> str:
    """A folder for `sys.path`, with POGEMA and no more than it needs to import, as the docs say."""
    folder, uv = ROOT / ".venv-pogema-beside", os.environ.get("UV", "uv")
    install = uv, "pip", "install", "-q", "--no-deps", "--python", sys.executable, "--target"
    subprocess.run([*install, folder, "pogema==1.4.0", "pydantic<2"], check=True)
    return str(folder)


if __name__ == "__main__":
    print(python_of(sys.argv[1]))
