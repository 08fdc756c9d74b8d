"""Puts the agents in a git-ignored cache. Nothing of theirs runs here: no install script, no build."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = (Path(__file__).parents[3] / ".agents_cache").resolve()


def from_npm(package, version, program, path=None):
    """`path` is where the program is under node_modules, if only an install script would put it in `.bin`."""

    def install(folder):
        _run(
            "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder, f"{package}@{version}"
        )

    return [_cached(f"{program}-{version}", install) / "node_modules" / (path or f".bin/{program}")]


def from_pypi(pins, *arguments):
    def install(folder):
        python = folder / "bin" / "python"
        if uv := shutil.which("uv"):
            _run(uv, "venv", "--python", sys.executable, folder)
            _run(uv, "pip", "install", "--python", python, "--compile-bytecode", "--only-binary", ":all:", *pins)
        else:
            _run(sys.executable, "-m", "venv", folder)
            _run(python, "-m", "pip", "install", "--only-binary", ":all:", *pins)

    return [_cached("+".join(pins).replace("==", "-"), install) / "bin" / "python", *arguments]


def _cached(name, install):
    CACHE.mkdir(exist_ok=True)
    folder = CACHE / name
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / "installed").touch()
    return folder


def _run(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
