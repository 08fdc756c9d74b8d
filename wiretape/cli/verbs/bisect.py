import shlex
import sys
from dataclasses import asdict
from typing import Any

import click

from wiretape.cli.option_groups import TRIAL
from wiretape.cli.options import WithCommand, as_words, json_option, options, run_names
from wiretape.cli.text.output import print_json, print_text
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_store.store import Store


@click.command("bisect", cls=WithCommand)
@click.argument("name", shell_complete=run_names)
@click.option("--test", metavar="COMMAND", required=True, help="A shell command that exits with 0 if all went well.")
@click.option("--times", metavar="K", type=click.IntRange(1), default=1, help="Give each step up to K chances.")
@options("live", "reset", *TRIAL)
@json_option
def command(name: str, test: str, times: int, as_json: bool, words: tuple[str, ...], **flags: Any) -> None:
    """Find the last step from which a failed run can still be saved.

    The run is forked at about log2(n) of its model calls, so the model is asked live. The test may run the
    agent itself. If it does not, it runs after the agent, whose output it gets on stdin; the agent is then the
    command after --, or the recorded one. Exits 1 if no step is to blame.
    """
    from wiretape.trials.bisecting import Attempt, Bisection, BisectOutcome, Search

    def tell(attempt: Attempt) -> None:
        what = "replayed whole" if attempt.at is None else f"forked at step {attempt.at}"
        say(f"{what}: the test {'passes' if attempt.passed else 'fails'}")

    settings = load_settings(flags, "replay")
    store = Store(settings.folder)
    run = store.open(name)
    search = Search(
        test, words, settings.reset, times, as_words(settings, flags, TRIAL), as_words(settings, flags, ["live"])
    )
    found, quoted = Bisection(store, run, search, tell).find(), shlex.quote(run.name)
    verdicts = {
        BisectOutcome.FOUND: (
            f"step {found.step} is to blame: it is the last from which the run can still be saved.\n"
            f"  To see it:  wiretape show {quoted} {found.step}\n"
            f"  To try it again:  wiretape fork {quoted} --at {found.step} -- COMMAND"
        ),
        BisectOutcome.NOT_REPRODUCED: "the failure does not reproduce: the test passes when the run is replayed whole",
        BisectOutcome.FROM_EVERY_STEP: (
            "the failure happens from every step, even with the model asked afresh from the first. "
            "Look at the prompt, the tools or the test"
        ),
        BisectOutcome.DIVERGED: f"a trial diverged, so nothing can be told from it:\n{found.miss}",
    }
    print_json(asdict(found)) if as_json else print_text(verdicts[found.outcome])
    sys.exit({BisectOutcome.FOUND: 0, BisectOutcome.DIVERGED: 3}.get(found.outcome, 1))
