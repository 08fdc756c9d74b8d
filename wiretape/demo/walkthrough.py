"""The demo's story: record, replay with the provider gone, change the prompt, tolerate noise. Each claim is checked."""

import secrets
import shlex
import tempfile
from pathlib import Path

from wiretape.demo import agent
from wiretape.demo.provider import running_provider
from wiretape.demo.terminal import Terminal
from wiretape.session.serving import DIVERGED
from wiretape_protocols.errors import WiretapeError

# With --store the run is overwritten, so it has a name that a user's own is unlikely to have.
RUN = "demo-refund"

_NOISY_RUN = "demo-audit"
_CHANGED_PROMPT = agent.PROMPT.replace("$100", "$50")
_PROMPT_PATH = "$.messages[0].content"


def walk_through(store: Path | None) -> None:
    with tempfile.TemporaryDirectory(prefix="wiretape-demo-") as folder:
        _Walkthrough(Path(folder), store).tell()


class _Walkthrough:
    def __init__(self, folder: Path, store: Path | None) -> None:
        self._terminal = Terminal(folder)
        self._agent = folder / "agent.py"
        self._ca = folder / "provider-ca.pem"
        self._run = (RUN, "--store", str(store)) if store else (RUN,)
        self._is_kept = store is not None
        self._command = ("--", self._terminal.python, self._agent.name)

    def tell(self) -> None:
        self._agent.write_bytes(Path(agent.__file__).read_bytes())
        self._terminal.write("A refund agent talks to a stand-in provider on this machine. No key is needed.")
        recorded = self._record()
        self._show()
        self._replay(recorded)
        self._change_the_prompt()
        self._tolerate_noise()
        self._close()

    def _record(self) -> str:
        self._terminal.heading("1. Record the agent. The provider never gives the same answer twice.")
        return self._record_as((*self._run, "--overwrite") if self._is_kept else self._run, self._command)

    def _record_as(self, run: tuple[str, ...], command: tuple[str, ...]) -> str:
        with running_provider() as provider:
            self._ca.write_bytes(provider.ca_pem)
            self._terminal.environment |= {
                "OPENAI_BASE_URL": f"{provider.url}/v1",
                "OPENAI_API_KEY": f"demo-key-{secrets.token_hex(12)}",
                "SHOP_URL": provider.url,
            }
            return self._terminal.wiretape("record", *run, "--upstream-ca", self._ca.name, *command).stdout

    def _show(self) -> None:
        self._terminal.heading("2. Look at the run: model calls, tools, a failed request and its retry.")
        self._terminal.wiretape("show", *self._run)

    def _replay(self, recorded: str) -> None:
        self._terminal.heading("3. The provider is now stopped, and the key is a dummy. Replay.")
        self._terminal.environment["OPENAI_API_KEY"] = "dummy"
        if self._terminal.wiretape("replay", *self._run, *self._command).stdout != recorded:
            raise WiretapeError("the demo failed: the agent printed something else in the replay")
        self._terminal.note("The agent's output is the same as in the recording.", "green")

    def _change_the_prompt(self) -> None:
        self._terminal.heading(f"4. Change the prompt in {self._agent.name}, and replay again.")
        source = self._agent.read_text(encoding="utf-8")
        self._agent.write_text(source.replace(agent.PROMPT, _CHANGED_PROMPT), encoding="utf-8")
        self._terminal.note(f"- {agent.PROMPT}\n+ {_CHANGED_PROMPT}", "yellow")
        if _PROMPT_PATH not in self._terminal.wiretape("replay", *self._run, *self._command, status=DIVERGED).stderr:
            raise WiretapeError(f"the demo failed: the miss does not name {_PROMPT_PATH}")
        self._terminal.note(f"As it should, the replay fails with status {DIVERGED} and names what changed.", "green")

    def _tolerate_noise(self) -> None:
        self._terminal.heading("5. Real tools print durations and fresh ids. With --audit these do too.")
        command = (*self._command, "--audit")
        recorded = self._record_as((_NOISY_RUN,), command)
        done = self._terminal.wiretape("replay", _NOISY_RUN, "--tolerate", "noise", *command)
        if done.stdout != recorded or "drift" not in done.stderr:
            raise WiretapeError("the demo failed: the replay printed something else, or reported no drift")
        self._terminal.note("One flag lets that noise through, and the summary says what it was.", "green")

    def _close(self) -> None:
        self._terminal.heading("Now with your own agent, in any language:")
        self._terminal.note("wiretape record NAME -- COMMAND\nwiretape replay NAME --tolerate noise -- COMMAND")
        if self._is_kept:
            self._terminal.heading("The demo's run is kept:")
            self._terminal.note("\n".join(shlex.join(["wiretape", verb, *self._run]) for verb in ("show", "ui")))
        else:
            self._terminal.heading("To see this run in the browser:")
            self._terminal.note("wiretape demo --store recordings\nwiretape ui")
