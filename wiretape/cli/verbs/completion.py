import click

from wiretape.cli.options import Verb
from wiretape.cli.shells import SHELLS, VARIABLE


@click.command("completion", cls=Verb)
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print the script that makes the tab key complete verbs, options and the names of runs.

    Save it where the shell looks for completions, or load it as the shell starts:

    \b
      eval "$(wiretape completion zsh)"
    """
    click.echo(SHELLS[shell](ctx.find_root().command, {}, "wiretape", VARIABLE).source().encode(), nl=False)
