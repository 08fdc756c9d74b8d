"""The ways in: the scripts of a clone, a wheel and a git URL."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PACKAGES = [Path(package) for package in PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
REPLAYED = re.compile(r"[1-9]\d* hits, 0 misses, 0 unplayed steps")


def heavy(test):
    wanted = os.environ.get("WIRETAPE_TEST_INSTALL")
    return pytest.mark.timeout(1200)(pytest.mark.skipif(not wanted, reason="scripts/test --install")(test))


def run(*words, cwd, env=None, status=0, **options):
    """In the user's own environment, unlike `sh`: that is where an installer finds its index and its cache."""
    own = {name: value for name, value in os.environ.items() if not name.startswith(("WIRETAPE_", "PYTHONPATH"))}
    done = subprocess.run(words, cwd=cwd, env=own | (env or {}), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def clone(tmp_path):
    """A repository of the files as they are now, committed or not."""
    clone = tmp_path / "a clone"
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout
    for name in listed.split("\0"):
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name, follow_symlinks=False)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for words in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "All"]):
        run(*git, *words, cwd=clone)
    return clone


def assert_demo_runs_once_installed(requirement, clone, folder):
    run(sys.executable, "-m", "venv", "installed", cwd=folder)
    programs = folder / "installed" / "bin"
    run(programs / "python", *PIP, "install", requirement, cwd=folder)
    shutil.rmtree(clone)
    assert REPLAYED.search(run(programs / "wiretape", "demo", cwd=folder).stdout)
    assert "No module named 'store'" in run(programs / "python", "-c", "import store", cwd=folder, status=1).stderr


def test_constraints_pin_every_dependency_by_name_and_version_alone():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9-]+==[\w.!]+", line)] == []
    pins = dict(line.split("==") for line in lines)
    project = PROJECT["project"]
    for wanted in map(Requirement, project["dependencies"] + project["optional-dependencies"]["test"]):
        if wanted.name != project["name"] and (wanted.marker is None or wanted.marker.evaluate()):
            pin = pins.get(canonicalize_name(wanted.name))
            assert pin and pin in wanted.specifier, f"{wanted} is pinned at {pin}: run scripts/pin"


def test_the_image_is_built_from_every_package():
    let_in = (ROOT / ".dockerignore").read_text().splitlines()
    assert [package for package in PACKAGES if f"!{package.parts[0]}" not in let_in] == []


def test_without_a_new_enough_python_the_script_says_what_to_do(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    programs = tmp_path / "bin"
    programs.mkdir()
    for name in ("cat", "cksum", "dirname", "readlink"):
        (programs / name).symlink_to(shutil.which(name))
    (programs / "python3").symlink_to(shutil.which("false"))
    env = {"PATH": str(programs), "PYENV_ROOT": str(programs)}

    done = run("scripts/wiretape", "demo", cwd=tmp_path, env=env, status=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert "found no Python 3.12 or later" in done.stderr
    named = run("scripts/wiretape", "demo", cwd=tmp_path, env=env | {"WIRETAPE_PYTHON": "python3"}, status=2)
    assert "WIRETAPE_PYTHON names python3" in named.stderr
    assert not (tmp_path / ".venv").exists()


@heavy
def test_a_wheel_holds_every_file_of_the_packages_and_runs_the_demo(clone, tmp_path):
    run(sys.executable, "-m", "venv", "builder", cwd=tmp_path)
    run(tmp_path / "builder/bin/python", *PIP, "wheel", "--no-deps", clone, cwd=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    files = {
        (folder / name).relative_to(clone / package.parent).as_posix()
        for package in PACKAGES
        for folder, _, names in (clone / package).walk(follow_symlinks=True)
        for name in names
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == files
    assert_demo_runs_once_installed(wheel, clone, tmp_path)


@heavy
def test_an_install_from_a_git_url_runs_the_demo(clone, tmp_path):
    clone = clone.rename(tmp_path / "repository")
    assert_demo_runs_once_installed(f"git+{clone.as_uri()}", clone, tmp_path)


@heavy
def test_a_fresh_clone_sets_itself_up_once_and_then_stays_out_of_the_way(clone, tmp_path):
    (tmp_path / "wiretape.toml").touch()  # Hides any above the temporary folder.
    script = clone / "scripts" / "wiretape"
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: run(script, "--version", cwd=tmp_path), range(2)))
    assert all(re.fullmatch(r"wiretape \S+\n", done.stdout) for done in both)
    assert sum("setting up" in done.stderr for done in both) == 1
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""

    link = tmp_path / "link"
    link.symlink_to(script)
    demo = run(link, "demo", cwd=tmp_path)
    assert REPLAYED.search(demo.stdout)
    assert demo.stderr == ""

    with subprocess.Popen(
        [script, "record", "--", "sh", "-c", "echo; exec sleep 60"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as tap:
        tap.stdout.readline()
        tap.terminate()
    assert tap.returncode == 128 + signal.SIGTERM

    (clone / ".venv" / "mine").touch()
    with open(clone / "pyproject.toml", "a") as file:
        file.write("\n")
    words = ("record", "r", "--", "sh", "-c", 'cat; echo "$PATH"; pwd -P; exit 7')
    rebuilt = run(script, *words, cwd=tmp_path, input="typed\n", status=7)
    assert "setting up" in rebuilt.stderr
    assert rebuilt.stdout.splitlines() == ["typed", os.environ["PATH"], str(tmp_path.resolve())]
    assert (clone / ".venv" / "mine").exists()

    moved = clone.rename(tmp_path / "moved")
    assert run(moved / "scripts" / "wiretape", "--version", cwd=tmp_path).stdout == both[0].stdout
