"""What the stand-in model does, turn by turn, in words that fit any agent.

A script is a generator. It yields the tool calls of one turn, is sent their results, and returns its last words. Like a
real model it names files by their whole paths, and takes ids and hashes from the results that it was sent.
"""

import re

from clients.agents.project import BUG, FIX, WRONG_FIX

TASK = "Fix the failing test and commit. It is due on 2031-03-04."
QUESTION = "What does the README ask for? Answer by 2031-03-04."
PYTEST = "python -m pytest"


def fix_the_test(tools, *, mistaken):
    folder = yield from tools.find_folder()
    yield [tools.shell(f"ls -la {folder}")]
    yield [tools.read(f"{folder}/{name}") for name in ("README.md", "cart.py", "test_cart.py")]
    yield [tools.shell(PYTEST)]
    [opened] = yield [tools.shell("python tickets.py open")]
    ticket = found(r"tk_[0-9a-f]{12}", opened)
    yield from tools.own_turns(folder)
    yield [tools.edit(f"{folder}/cart.py", BUG, WRONG_FIX if mistaken else FIX)]
    yield [tools.shell(PYTEST)]
    [committed] = yield [tools.shell(f"git -C {folder} commit -am 'Fix the total for {ticket}'")]
    short_hash = found(r"\[main (\w+)\]", committed)
    [log] = yield [tools.shell("git log")]
    commit = found(r"commit ([0-9a-f]{40})", log)
    yield [tools.shell(f"git show {short_hash}")]
    yield [tools.shell(f"python tickets.py close {ticket} {commit}")]
    return f"Commit {short_hash} closes {ticket}."


def read_the_readme(tools):
    """A task whose one tool prints no noise, so that rules alone can replay it."""
    folder = yield from tools.find_folder()
    [readme] = yield [tools.read(f"{folder}/README.md")]
    return f"It says: {found(r'Open a [a-z]+', readme)}."


def found(pattern, text):
    """The pattern's group, or else its whole match."""
    match = re.search(pattern, text)
    assert match, f"the stand-in looked for {pattern} in: {text}"
    return match[match.lastindex or 0]
