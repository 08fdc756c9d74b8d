"""Other people's programs that tests need, each installed once into a git-ignored cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CACHE = (Path(__file__).parents[2] / ".programs_cache").resolve()


def installed(*words):
    """Runs an installer in a folder that is kept for later runs, and that `.` stands for."""
    return cached(words, lambda folder: run(*words, cwd=folder))


def from_npm(package, version, program, path=None):
    """No install script runs. `path` is where the program is under node_modules, if only one would put it in `.bin`."""
    folder = npm_packages(f"{package}@{version}")
    return [folder / (path or f".bin/{program}")]


def npm_packages(*packages):
    """The node_modules that holds them."""
    flags = ("--ignore-scripts", "--no-audit", "--no-fund")
    return installed("npm", "install", *flags, "--prefix", ".", *packages) / "node_modules"


def from_pypi(pins, *arguments, python=sys.executable):
    """The words that run a virtual environment's Python. It takes only wheels, so nothing is built."""

    def install(folder):
        own = folder / "bin" / "python"
        if uv := shutil.which("uv"):
            run(uv, "venv", "--seed", "--python", python, folder)
            run(uv, "pip", "install", "--python", own, "--compile-bytecode", "--only-binary", ":all:", *pins)
        else:
            run(python, "-m", "venv", folder)
            run(own, "-m", "pip", "install", "--only-binary", ":all:", *pins)

    return [cached((str(python), *pins), install) / "bin" / "python", *arguments]


def from_conda(program, *packages):
    if not shutil.which("micromamba"):
        pytest.skip(f"needs micromamba to install {packages[0]}")
    return installed("micromamba", "create", "-yq", "-p", "./env", "-c", "conda-forge", *packages) / "env/bin" / program


def python_of(version):
    """A Python of that minor version: from PATH, pyenv or uv, or else from conda-forge."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    candidates = [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
    if uv := shutil.which("uv"):
        candidates.append(
            subprocess.run([uv, "python", "find", version], capture_output=True, text=True).stdout.strip()
        )
    for candidate in filter(None, candidates):
        # A shim of pyenv's is there whether or not it works.
        if subprocess.run([candidate, "-c", "import ensurepip"], capture_output=True).returncode == 0:
            return candidate
    return from_conda("python", f"python={version}")


def cached(key, install):
    """The folder that `install` has filled for this key, now or in an earlier run."""
    CACHE.mkdir(exist_ok=True)
    folder = CACHE / hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            install(folder)
            (folder / "installed").write_text(repr(key))
    return folder


def run(*words, cwd=None):
    """In the user's own environment, where an installer finds its index and its cache."""
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
