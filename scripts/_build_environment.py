"""Builds or updates the checkout's .venv. _environment.sh runs it when the stamp there is out of date."""

import fcntl
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
PLACE = VENV / "built-at"

# What to install for each purpose, and the purposes that this then serves.
PURPOSES = {"run": (".", ["run"]), "test": (".[test]", ["run", "test"])}


def main(purpose: str, stamp: str) -> None:
    VENV.mkdir(exist_ok=True)
    wait_for_turn()
    done = VENV / f"built-for-{purpose}"
    if PYTHON.exists() and done.exists() and done.read_text() == stamp:
        return
    print(f"wiretape: setting up {VENV}. Later runs skip this", flush=True)
    if not can_be_kept():
        venv.create(VENV, clear=(VENV / "pyvenv.cfg").exists(), symlinks=True)
    PLACE.write_bytes(bytes(VENV.resolve()))
    for earlier in VENV.glob("built-for-*"):
        if earlier.read_text() != stamp:  # Or going back to those pins after a failed install would trust it.
            earlier.unlink()
    requirement, served = PURPOSES[purpose]
    install(requirement)
    compile_sources()
    for name in served:
        (VENV / f"built-for-{name}").write_text(stamp)


def wait_for_turn() -> None:
    """The lock is held until this process ends, however it ends."""
    folder = os.open(VENV, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(f"wiretape: waiting for another process to set up {VENV}", flush=True)
        fcntl.flock(folder, fcntl.LOCK_EX)


def can_be_kept() -> bool:
    # The programs in a moved or copied environment still start the Python of the original.
    if PLACE.exists() and PLACE.read_bytes() != bytes(VENV.resolve()):
        return False
    test = "import sys; sys.exit(sys.version_info < (3, 12) or sys.prefix == sys.base_prefix)"
    return succeeds(PYTHON, "-I", "-c", test, quiet=True)


def install(requirement: str) -> None:
    wanted = ("--constraint", "constraints.txt", "--editable", requirement)
    if uv := shutil.which("uv"):
        if succeeds(uv, "pip", "install", "--quiet", "--python", PYTHON, "--compile-bytecode", *wanted):
            return
        print("wiretape: uv failed. Trying pip, which may be set up for another index", flush=True)
    has_pip = succeeds(PYTHON, "-I", "-m", "pip", "--version", quiet=True)
    if not has_pip and not succeeds(PYTHON, "-I", "-m", "ensurepip", quiet=True):
        sys.exit("wiretape: this Python cannot set up pip. Install uv, or on Debian and Ubuntu python3-venv")
    if not succeeds(PYTHON, "-I", "-m", "pip", "install", "-qq", "--disable-pip-version-check", *wanted):
        sys.exit("wiretape: could not install the dependencies. If they conflict with constraints.txt, run scripts/pin")


def compile_sources() -> None:
    """Installers skip an editable project, and under PYTHONDONTWRITEBYTECODE every start would pay for that."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    succeeds(
        PYTHON, "-I", "-m", "compileall", "-qq", *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    )


def succeeds(*words: str | Path, quiet: bool = False) -> bool:
    try:
        return subprocess.run(words, cwd=ROOT, capture_output=quiet).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"wiretape: cannot set up {VENV}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
