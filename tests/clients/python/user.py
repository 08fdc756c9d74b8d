"""A user's Python 3.10, into which the light client is installed from a path outside the checkout."""

import shutil
from pathlib import Path

from support.installing import from_pypi, python_of, run

CLIENT = Path(__file__).parents[3] / "clients" / "python"
BUILDER = "hatchling==1.27.0"


def tools(*pins):
    """A Python 3.10 with these packages, which is kept from run to run."""
    return from_pypi([*pins, BUILDER], python=python_of("3.10"))[0]


def environment_over(base, folder):
    """A new virtual environment that also sees the packages of `base`, so that making it needs no index."""
    run(base, "-m", "venv", "--without-pip", folder)
    [packages] = base.parents[1].glob("lib/python*/site-packages")
    [own] = folder.glob("lib/python*/site-packages")
    (own / "base.pth").write_text(f"{packages}\n")
    return folder / "bin" / "python"


def install(python, requirement):
    """With no index to ask, this fails if the client has a dependency that is not there."""
    run(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", requirement)


def with_light_client(base, folder):
    python = environment_over(base, folder / "environment")
    install(python, shutil.copytree(CLIENT, folder / "client"))
    return python
