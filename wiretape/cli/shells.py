"""Completion in each shell. click's scripts for bash and fish take a run's name for more than text."""

import os
import re
import shlex

from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete, add_completion_class
from click.shell_completion import split_arg_string as split_words

VARIABLE = "_WIRETAPE_COMPLETE"


class Bash(BashComplete):
    """bash inserts a completion as it is, and cuts words at `=` and `:`. So this reads the line, and quotes."""

    source_template = """\
%(complete_func)s() {
    local line
    COMPREPLY=()
    while IFS= read -r line; do
        [[ -n $line ]] && COMPREPLY+=("$line")
    done < <(env COMP_WORDS="${COMP_LINE:0:COMP_POINT}" COMP_CWORD="$2" %(complete_var)s=bash_complete %(prog_name)s)
    return 0
}
complete -o default -F %(complete_func)s %(prog_name)s
"""

    def source(self) -> str:
        return ShellComplete.source(self)  # Without click's check for bash 4.4, which this script does not need.

    def get_completion_args(self) -> tuple[list[str], str]:
        *words, last = split_words(os.environ["COMP_WORDS"] + "_")  # So that an empty last word is a word.
        return words[1:], last[:-1]

    def complete(self) -> str:
        args, incomplete = self.get_completion_args()
        replaced = re.sub(r"\\(.)", r"\1", os.environ["COMP_CWORD"])
        staying = re.sub(r"^-[^=]*=", "", incomplete.removesuffix(replaced))
        found = [
            item.value.removeprefix(staying) for item in self.get_completions(args, incomplete) if item.type == "plain"
        ]
        try:
            shlex.split(os.environ["COMP_WORDS"] + "_")
        except ValueError:  # A quote is open, and bash will close it.
            return "\n".join(text for text in found if not re.search(r"""['"`$!\\]""", text))
        return "\n".join(re.sub(r"[^\w./,+@%:=-]", r"\\\g<0>", text) for text in found)


class Fish(FishComplete):
    source_template = FishComplete.source_template.replace('string split ","', 'string split -m 1 ","')


SHELLS: dict[str, type[ShellComplete]] = {"bash": Bash, "zsh": ZshComplete, "fish": Fish}


def register() -> None:
    for shell in SHELLS.values():
        add_completion_class(shell)
