"""The instructions and tools of the two agents that are written here. As many do, they name the day and the folder."""

import subprocess
import time
import uuid
from datetime import date, datetime
from pathlib import Path

INSTRUCTIONS = f"You mend code. Today is {date.today():%A, %d %B %Y}. The repository is in {Path.cwd()}."

_notes = {}


def run(command: str) -> dict:
    """Runs a shell command."""
    start = time.monotonic()
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return {"exit_code": done.returncode, "output": done.stdout, "elapsed_ms": round((time.monotonic() - start) * 1000)}


def read_file(path: str) -> str:
    """Reads a file."""
    return Path(path).read_text()


def replace(path: str, old: str, new: str) -> str:
    """Replaces text in a file."""
    Path(path).write_text(Path(path).read_text().replace(old, new))
    return f"Wrote {path}"


def save_note(text: str) -> dict:
    """Keeps a note, and gives its id."""
    note_id = str(uuid.uuid4())
    _notes[note_id] = text
    return {"id": note_id, "created_at": datetime.now().astimezone().isoformat()}


def read_note(note_id: str) -> str:
    """Reads the note that has this id."""
    return _notes[note_id]


TOOLS = [run, read_file, replace, save_note, read_note]
