"""The repository that the agents work on. It has one bug, and a tool that makes ids and takes them back."""

import shutil
import subprocess

BUG, FIX, WRONG_FIX = "price + count", "price * count", "price - count"

FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n.tickets/\n",
    "README.md": "# Shop\n\nOpen a ticket with `python tickets.py open` before a change, and close it after.\n",
    "cart.py": f"def total(lines):\n    return sum({BUG} for price, count in lines)\n",
    "tax.py": """\
import os


def with_tax(cents):
    return cents * (100 + int(os.environ.get("TAX_PERCENT", 20))) // 100
""",
    "test_cart.py": """\
from cart import total
from tax import with_tax


def test_total():
    assert total([(250, 2), (100, 3)]) == 800


def test_tax():
    assert with_tax(100) == 120
""",
    "tickets.py": """\
import secrets
import subprocess
import sys
from datetime import datetime
from pathlib import Path

folder = Path(".tickets")
folder.mkdir(exist_ok=True)
if sys.argv[1] == "open":
    ticket = f"tk_{secrets.token_hex(6)}"
    (folder / ticket).write_text("open")
    print(f"Opened {ticket} at {datetime.now().isoformat(timespec='seconds')}")
else:
    ticket, commit = sys.argv[2:]
    assert (folder / ticket).read_text() == "open"
    commit = subprocess.check_output(["git", "rev-parse", "--verify", commit + "^{commit}"], text=True).strip()
    (folder / ticket).write_text(f"closed by {commit}")
    print(f"Closed {ticket}")
""",
}

RESET = "git reset --quiet --hard origin/main && git clean --quiet -dfx"
GIT_CONFIG = "[user]\nname = Shop\nemail = shop@example.com\n[init]\ndefaultBranch = main\n"


def git(folder, *words):
    """Runs git with none of this machine's settings."""
    env = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": "/dev/null", "TZ": "UTC"}
    identity = ("-c", "user.name=Shop", "-c", "user.email=shop@example.com")
    return subprocess.check_output([shutil.which("git"), *identity, *words], cwd=folder, env=env, text=True).strip()


def create(folder):
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Add the cart", "--date=2024-05-06T07:08:09Z")
