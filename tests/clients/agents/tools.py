"""Each agent's tools, as a model has to call them."""

import json
import shlex
from dataclasses import replace

from clients.agents.project import FILES
from clients.agents.task import PYTEST, QUESTION, fix_the_test, found, read_the_readme
from support.provider import nonce
from wiretape_protocols.providers.call import Part, PartKind

CODE_TOOL = "exec"
"""Codex's default model calls its tools from JavaScript. This tool takes that as plain text, not as JSON."""


def call(name, **arguments):
    return Part(PartKind.TOOL_CALL, json.dumps(arguments), name, f"call_{nonce()}{nonce()}")


class Tools:
    """By default, all is done in the shell."""

    folder_pattern: str
    """Finds the working folder in the prompt."""

    def __init__(self, prompt, text):
        self.prompt, self.text = prompt, text

    def script(self, *, mistaken):
        return read_the_readme(self) if QUESTION in self.text else fix_the_test(self, mistaken=mistaken)

    def find_folder(self):
        yield from ()
        return found(self.folder_pattern, self.text)

    def shell(self, command):
        raise NotImplementedError

    def read(self, path):
        return self.shell(f"cat {path}")

    def edit(self, path, old, new):
        return self.shell(f"sed -i {shlex.quote(f's/{old}/{new}/')} {path}")

    def own_turns(self, folder):
        """Turns with the tools that only this agent has."""
        yield from ()

    def finish(self, words):
        return [Part(PartKind.TEXT, words)]


class ClaudeCode(Tools):
    folder_pattern = r"[Ww]orking directory: (\S+)"

    def shell(self, command):
        return call("Bash", command=command)

    def read(self, path):
        return call("Read", file_path=path)

    def edit(self, path, old, new):
        return call("Edit", file_path=path, old_string=old, new_string=new)

    def script(self, *, mistaken):
        if "find each caller of total." in self.text:
            return self._find_callers()
        return self._read_the_rate() if "read the rate of tax." in self.text else super().script(mistaken=mistaken)

    def own_turns(self, folder):
        yield [call("Glob", pattern="**/*.py", path=folder), call("Grep", pattern="import", path=folder)]
        errand = f"In {folder}, find each caller of total."
        [answer] = yield [call("Agent", description="Find callers", prompt=errand, run_in_background=False)]
        found("Only the test", answer)
        [cut] = yield [self.shell("seq 20000")]  # So long an output goes into a file.
        [end] = yield [self.shell(f"tail -n 1 {found(r'saved to: (\S+)', cut)}")]
        found("20000", end)

        [started] = yield [
            call("Bash", command=f"{_until('[ -e .tickets/a ]')}; {PYTEST} -k tax", run_in_background=True)
        ]
        output = found(r"/\S+\.output", started)
        yield [self._let_end("a", "exited with", output)]
        [printed] = yield [self.read(output)]
        found("1 passed", printed)

        [started] = yield [call("Agent", description="Read the rate", prompt=f"In {folder}, read the rate of tax.")]
        yield [self._let_end("b", "The rate is", found(r"/\S+\.output", started))]

    def _let_end(self, flag, last_words, output):
        """The end of a background task is told in whichever request comes next, so it ends while this call waits."""
        # The file may not be there yet, and grep must not say so on some runs only.
        return self.shell(f"touch .tickets/{flag}; {_until(f'grep -qs {last_words!r} {output}')}; sleep 0.5")

    def _find_callers(self):
        folder = yield from self.find_folder()
        yield [call("Grep", pattern="total", path=folder, output_mode="content"), self.read(f"{folder}/tax.py")]
        return f"Only the test calls it, in {folder}/test_cart.py."

    def _read_the_rate(self):
        [source] = yield [self.shell(f"{_until('[ -e .tickets/b ]')}; cat tax.py")]
        return f"The rate is {found(r'PERCENT., (\d+)', source)}."


def _until(condition):
    return f"until {condition}; do sleep 0.05; done"


class Codex(Tools):
    folder_pattern = r"<cwd>(.+?)</cwd>"

    def shell(self, command):
        return self._code(f"text(await tools.exec_command({json.dumps({'cmd': command, 'yield_time_ms': 30000})}));")

    def read(self, path):
        """Models that have no code mode call this tool directly, and its result has another form."""
        return call("exec_command", cmd=f"cat {path}")

    def edit(self, path, old, new):
        line = next(line for line in FILES["cart.py"].splitlines() if old in line)
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{line}\n+{line.replace(old, new)}\n*** End Patch\n"
        return self._code(f"text(await tools.apply_patch({json.dumps(patch)}));")

    def own_turns(self, folder):
        asking = {"cmd": "read -r name; echo Hello $name", "tty": True, "login": False, "yield_time_ms": 250}
        sessions = {}
        for name in ("Ada", "Grace"):  # Two are open at once, and Codex lists them in the order of their random ids.
            [started] = yield [self._code(f"text(await tools.exec_command({json.dumps(asking)}));")]
            sessions[name] = int(found(r'"session_id":(\d+)', started))
        for name, session in sessions.items():
            [greeting] = yield [call("write_stdin", session_id=session, chars=f"{name}\n", yield_time_ms=30000)]
            found(f"Hello {name}", greeting)

    def _code(self, source):
        return replace(call(CODE_TOOL), text=source)


class CodexWithoutCode(Codex):
    """With a provider of the user's own, Codex offers its tools directly."""

    edit, own_turns = Tools.edit, Tools.own_turns

    def shell(self, command):
        return call("exec_command", cmd=command, yield_time_ms=30000)


class GeminiCli(Tools):
    folder_pattern = r"Workspace Directories:\*\*\n  - (\S+)"

    def shell(self, command):
        return call("run_shell_command", command=command)

    def script(self, *, mistaken):
        return super().script(mistaken=mistaken) if self.prompt.tools else self._choose_a_model()

    def _choose_a_model(self):
        """The CLI first asks a small model how hard the task is."""
        yield from ()
        return json.dumps({"complexity_reasoning": "One file.", "complexity_score": 10})

    def read(self, path):
        return call("read_file", file_path=path)

    def edit(self, path, old, new):
        return call("replace", file_path=path, instruction="Fix the total.", old_string=old, new_string=new)

    def own_turns(self, folder):
        yield [
            call("list_directory", dir_path=folder),
            call("glob", pattern="*.py", dir_path=folder),
            call("grep_search", pattern="import", dir_path=folder),
        ]


class MiniSweAgent(Tools):
    def find_folder(self):
        """Its prompt does not name it."""
        [printed] = yield [self.shell("pwd")]
        return json.loads(printed)["output"].strip()

    def shell(self, command):
        return call("bash", command=command)

    def finish(self, words):
        return [self.shell(f"echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT && echo {shlex.quote(words)}")]


class LocalTools(Tools):
    """Those in `local_tools`."""

    folder_pattern = r"The repository is in (\S+)\."

    def shell(self, command):
        return call("run", command=command)

    def read(self, path):
        return call("read_file", path=path)

    def edit(self, path, old, new):
        return call("replace", path=path, old=old, new=new)

    def own_turns(self, folder):
        [saved] = yield [call("save_note", text="The total adds where it should multiply.")]
        [note] = yield [call("read_note", note_id=found(r"[0-9a-f-]{36}", saved))]
        found("should multiply", note)
