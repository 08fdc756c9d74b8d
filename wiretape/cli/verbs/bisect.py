import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from wiretape.cli.option_groups import TRIAL
from wiretape.cli.options import WithCommand, as_words, json_option, options, run_names
from wiretape.cli.text.output import print_json, print_text
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_protocols.printable import printable
from wiretape_replay.matching.difference import Difference
from wiretape_store.store import Store

if TYPE_CHECKING:
    from wiretape.trials.bisecting import ChangedResult

_SHOWN_WHOLE = 200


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
    command after --, or the recorded one. With --tolerate tools it also tells when a tool's result is to blame.
    Exits 1 if nothing is.
    """
    from wiretape.trials.bisecting import Attempt, Bisection, BisectOutcome, Search

    def tell(attempt: Attempt, todays_results: bool) -> None:
        what = "replayed whole" if attempt.at is None else f"forked at step {attempt.at}"
        what += ", with today's tool results" if todays_results else ""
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
        BisectOutcome.TOOL_RESULT: (
            f"a tool's result is to blame, and not the model's answer. At step {found.step} the model saves the run "
            f"with today's result, and does not with the recorded one.\n{_results(found.results)}\n"
            f"  To see it:  wiretape show {quoted} {found.step}\n"
            f"  To try it again:  wiretape fork {quoted} --tolerate tools --at {found.step} -- COMMAND"
        ),
        BisectOutcome.NOT_REPRODUCED: "the failure does not reproduce: the test passes when the run is replayed whole",
        BisectOutcome.FROM_EVERY_STEP: (
            "the failure happens from every step, even with the model asked afresh from the first. "
            "Look at the prompt, the tools or the test"
        ),
        BisectOutcome.DIVERGED: f"a trial diverged, so nothing can be told from it:\n{found.miss}",
    }
    if found.outcome is BisectOutcome.DIVERGED and found.results:
        verdicts[found.outcome] += (
            f"\nThe trial left the run at a tool's result, which may itself be the cause:\n{_results(found.results)}\n"
            "To find out, bisect with --tolerate tools"
        )
    print_json(found.to_json()) if as_json else print_text(verdicts[found.outcome])
    sys.exit({BisectOutcome.FOUND: 0, BisectOutcome.TOOL_RESULT: 0, BisectOutcome.DIVERGED: 3}.get(found.outcome, 1))


def _results(results: Sequence["ChangedResult"]) -> str:
    lines = []
    for each in results:
        recorded, today = map(printable, Difference("", each.recorded, each.today).excerpts(_SHOWN_WHOLE))
        lines += [f"  step {each.step} carries the result of {printable(each.tool) or 'a tool'}"]
        lines += [f"    recorded  {recorded}", f"    today     {today}"]
    return "\n".join(lines)
