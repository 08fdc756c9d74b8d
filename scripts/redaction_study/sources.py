"""Ordinary source: pinned packages, fetched by the machine's own pip and npm and read from their archives.

The parts are divided by package, so that no file has a near copy in another part.
"""

import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(__file__).parents[2] / ".redaction_cache"

PYTHON, JAVASCRIPT, CONFIGURATION = "Python", "JavaScript and TypeScript", "configuration"
LANGUAGES = {
    PYTHON: re.compile(r"\.py$"),
    JAVASCRIPT: re.compile(r"\.([cm]?js|jsx|tsx?)$"),
    CONFIGURATION: re.compile(
        r"(\.(ya?ml|toml|ini|cfg|conf|cnf|json|properties|tf|env(\.\w+)?)|/Dockerfile)(\.(j2|ejs|example|sample))?$"
    ),
}
# Bundles, and lists of checksums or changes that a program wrote.
_GENERATED = re.compile(r"\.min\.|/(bundles|umd)/|/(FILES|MANIFEST)\.json$|/changelogs/|-lock\.|shrinkwrap")
_LONGEST_FILE = 200_000
_LONGEST_LINE = 1_000


@dataclass(frozen=True)
class Package:
    """A release, as a `wheel`, an `sdist` or from `npm`, and the languages that are taken from it."""

    form: str
    name: str
    version: str
    languages: tuple[str, ...] = tuple(LANGUAGES)


PACKAGES = {
    "seen": (
        Package("wheel", "apache-airflow", "2.10.4"),
        Package("wheel", "celery", "5.4.0"),
        Package("wheel", "debops", "3.2.4"),
        Package("wheel", "django", "5.1.4"),
        Package("wheel", "huggingface-hub", "0.27.0"),
        Package("wheel", "paramiko", "3.5.0"),
        Package("sdist", "poetry", "1.8.5"),
        Package("npm", "axios", "1.7.9"),
        Package("npm", "firebase-tools", "13.29.1"),
        Package("npm", "generator-jhipster", "8.8.0"),
        Package("npm", "mongodb", "6.12.0"),
        Package("npm", "next-auth", "4.24.11"),
        Package("npm", "webpack", "5.97.1"),
    ),
    "unseen": (
        # Its 147 MB of Python would outweigh all the rest.
        Package("wheel", "ansible", "11.1.0", (CONFIGURATION,)),
        Package("wheel", "awscli", "1.36.30"),
        Package("wheel", "kolla-ansible", "19.1.0"),
        Package("wheel", "mlflow-skinny", "2.19.0"),
        Package("wheel", "scrapy", "2.12.0"),
        Package("wheel", "sqlalchemy", "2.0.36"),
        Package("sdist", "pdm", "2.22.1"),
        Package("npm", "eslint", "9.17.0"),
        Package("npm", "firebase-admin", "13.0.2"),
        Package("npm", "npm", "10.9.2"),
        Package("npm", "openai", "4.77.0"),
        Package("npm", "sequelize", "6.37.5"),
        Package("npm", "serverless", "3.40.0"),
    ),
    # Chosen before anyone had looked at them, and measured once, when the rules were finished.
    "fresh": (
        Package("wheel", "aiohttp", "3.11.11"),
        Package("wheel", "cfn-lint", "1.22.2"),
        Package("wheel", "dbt-core", "1.9.1"),
        Package("wheel", "jupyterhub", "5.2.1"),
        Package("wheel", "langchain-community", "0.3.13"),
        Package("wheel", "molecule", "24.12.0"),
        Package("wheel", "pandas", "2.2.3"),
        Package("wheel", "prefect", "3.1.10"),
        Package("wheel", "tornado", "6.4.2"),
        Package("wheel", "kayobe", "17.0.0"),
        Package("wheel", "wagtail", "6.3.1"),
        Package("npm", "express", "4.21.2"),
        Package("npm", "fastify", "5.2.0"),
        Package("npm", "knex", "3.1.0"),
        Package("npm", "mongoose", "8.9.2"),
        Package("npm", "netlify-cli", "17.38.1"),
        Package("npm", "pm2", "5.4.3"),
        Package("npm", "puppeteer-core", "23.11.1"),
        Package("npm", "stripe", "17.5.0"),
        Package("npm", "typeorm", "0.3.20"),
    ),
}


class FetchError(Exception):
    """pip or npm could not fetch a package."""


@dataclass(frozen=True)
class Source:
    """One file of a package."""

    path: str
    language: str
    text: str


def sources(part: str) -> Iterator[Source]:
    """Each file once, however many copies of it the packages hold."""
    given: set[str] = set()
    for package in PACKAGES[part]:
        for name, data in _files(_fetched(package)):
            path = f"{package.name}:{name}"
            language = next((each for each in package.languages if LANGUAGES[each].search(path)), None)
            if language is None or _GENERATED.search(path):
                continue
            text = data.decode(errors="replace")
            if text not in given and max(map(len, text.split("\n"))) <= _LONGEST_LINE:
                given.add(text)
                yield Source(path, language, text)


def _files(archive: Path) -> Iterator[tuple[str, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            small = (entry for entry in wheel.infolist() if entry.file_size <= _LONGEST_FILE)
            yield from ((entry.filename, wheel.read(entry)) for entry in small)
    else:
        with tarfile.open(archive) as tar:
            small = (entry for entry in tar if entry.isfile() and entry.size <= _LONGEST_FILE)
            yield from ((entry.name, tar.extractfile(entry).read()) for entry in small)


def _fetched(package: Package) -> Path:
    folder = CACHE / f"{package.form}-{package.name}-{package.version}"
    if not folder.exists():
        print(f"fetching {package.name} {package.version}", file=sys.stderr)
        CACHE.mkdir(exist_ok=True)
        # An interrupted download must not pass for a whole one.
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            (download := Path(scratch, "download")).mkdir()
            try:
                subprocess.run(_fetch_command(package), cwd=download, check=True, capture_output=True, text=True)
            except FileNotFoundError as error:
                raise FetchError(f"{error.filename} is needed to fetch {package.name}") from None
            except subprocess.CalledProcessError as error:
                raise FetchError(f"could not fetch {package.name} {package.version}:\n{error.stderr}") from None
            download.rename(folder)
    (archive,) = folder.iterdir()
    return archive


def _fetch_command(package: Package) -> list[str]:
    if package.form == "npm":
        return ["npm", "pack", "--ignore-scripts", f"{package.name}@{package.version}"]
    form = ["--no-binary", package.name]
    if package.form == "wheel":
        form = ["--only-binary", ":all:", "--python-version", "3.12"]
    return [sys.executable, "-m", "pip", "download", "--no-deps", *form, f"{package.name}=={package.version}"]
