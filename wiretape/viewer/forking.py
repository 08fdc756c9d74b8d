"""The `fork` command for an edit. A run may come from a stranger, and this is pasted into a shell."""

import os
import shlex
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from wiretape.settings.profiles import parse_profile
from wiretape.settings.rule_tables import table_fields
from wiretape.settings.table import Settings
from wiretape.stores import bundle_file
from wiretape.viewer.entries import step_in
from wiretape.viewer.form_words import errors_for_a_form, for_a_form
from wiretape.viewer.open_runs import OpenRun, check_recording, is_folder
from wiretape_calls.threads import ThreadedCall, read_threads
from wiretape_debugger.forking.plan import EditKind, ForkEdit, Plan, check_plan, edit_of, in_run
from wiretape_debugger.forking.replacing import new_results, picked_results
from wiretape_debugger.forking.results import ResultReader
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json, items, text
from wiretape_replay.matching.tolerance.drift import Tolerance
from wiretape_store.format.run import Run
from wiretape_store.redaction import placeholders
from wiretape_store.sidecars.approval import is_held
from wiretape_store.store import Store
from wiretape_store.workspace.kept import KeptWorkspace
from wiretape_store.workspace.notes import START

_KINDS = (EditKind.SAY, EditKind.CALL, EditKind.FAIL)
_PLAIN_RULES = ("ignore", "mask", "unordered", "ignore-query", "match-header", "ignore-header")


def results_page(opened: OpenRun, key: str) -> Json:
    """The tool results that a fork can replace at an entry: those that a step brings first, or a tool's own."""
    calls, use = read_threads(opened.run), None
    if key.startswith("tool-"):
        called = next((row.entry.tool_call for row in opened.rows if row.key == key), None)
        use = next((each for each in calls[called.step].tools if each.index == called.index), None) if called else None
        if not (use and use.returned_in):
            raise UsageError(f"this run has no entry {key}")
    step = use.returned_in if use and use.returned_in else opened.run.step(step_in({"step": key})).number
    results = _results(calls, step)
    if use and use.result:
        # Some dialects have no ids, and one tool may be called several times at once.
        own = [each for each in results if (each["id"], each["text"]) == (use.result.id, use.result.text)]
        results = [each for each in own if each["arguments"] == use.call.text][:1] or own[:1] or results
    return {"step": step, "results": results}


def _results(calls: dict[int, ThreadedCall], step: int) -> list[Json]:
    return [
        {"number": number, "id": result.part.id, "tool": tool, "arguments": result.arguments, "text": result.part.text}
        for number, (result, tool) in enumerate(new_results(calls, step, ResultReader()), 1)
    ]


@errors_for_a_form()
def fork_page(store: Store, run: Run, asked: Json, settings: Settings) -> Json:
    check_recording(run, asked)
    step = step_in(asked)
    edits = _edits(step, items(asked, "edits"))
    plan = Plan(None if edits else step, tuple(edit for edit, _ in edits))
    warnings = check_plan(plan, run)
    picked_results(run, [edit for edit in in_run(plan, run).edits if edit.kind is EditKind.RESULT], ResultReader())
    name, kept_in = _name_and_store(store, run, settings)
    flags = [word for _, words in edits for word in words] or ["--at", str(step)]
    tolerance = _tolerance(run, text(asked, "tolerate"), settings)
    if tolerance != Tolerance.NONE or settings.tolerate != Tolerance.NONE:  # "none" overrides a configured level.
        flags += ["--tolerate", tolerance]
    flags += _rule_flags(settings) + _tls_flags(settings)
    agent = ["--", *run.header.command] if run.header.command else []
    command = shell_line(["wiretape", "fork", name, "--store", str(kept_in), *flags, *agent])
    usual = _agents_folder(store, run, kept_in)
    folder = Path(os.path.abspath(os.path.expanduser(given))) if (given := text(asked, "folder").strip()) else usual
    if folder:
        command = f"(cd {_quoted(str(folder))} && {command})"
    return {
        "command": command,
        "folder": str(usual or ""),
        "folder_note": _bundles_folder_note(run) if bundle_file(store) else "",
        "tolerate": tolerance,
        "note": f"The fork is kept in {kept_in}. Tools that run inside the agent run again.",
        "warnings": [*map(for_a_form, warnings), *_warnings(store, run, folder, flags)],
    }


def _edits(step: int, asked: list[object]) -> list[tuple[ForkEdit, list[str]]]:
    """Each with its flag and the flag's value."""
    edits = []
    for edit in asked:
        match edit:
            case [str(kind), str(value)] if kind in _KINDS:
                place = str(step)
            case [str(kind), str(value), int(number)] if kind == EditKind.RESULT:
                place = f"{step}:{number}"
            case _:
                raise UsageError("an edit is say, call or fail, and then its text; or result, its text and its number")
        edits.append((edit_of(EditKind(kind), place, value), [f"--{kind}", f"{place}={value}"]))
    return edits


def _tolerance(run: Run, chosen: str, settings: Settings) -> str:
    """Until one is chosen, the viewer's own, or noise for a run with a workspace, whose tools tend to print times."""
    if chosen and chosen not in tuple(Tolerance):
        raise UsageError(f"the tolerance is one of {', '.join(Tolerance)}")
    if not chosen and settings.tolerate == Tolerance.NONE and run.notes_of(START):
        return Tolerance.NOISE
    return chosen or settings.tolerate


def _rule_flags(settings: Settings) -> list[str]:
    """The viewer's matching rules, as the flags that give them."""
    flags = []
    for flag in _PLAIN_RULES:
        for value in getattr(settings, flag.replace("-", "_")):
            flags += [f"--{flag}", value]
    for rules in settings.rule:
        for table in table_fields(rules):
            flags += ["--rule", ", ".join(table)]
    # The settings hold a profile's rules, and not its name.
    for file in files("wiretape.settings.profiles").iterdir() if settings.profile else ():
        if file.name.endswith(".toml") and parse_profile(name := file.name.removesuffix(".toml")) in settings.profile:
            flags += ["--profile", name]
    return flags


def _tls_flags(settings: Settings) -> list[str]:
    """A fork goes on to the provider that Resend reaches with these. It runs in another folder, so paths are whole."""
    flags = ["--upstream-ca", os.path.abspath(settings.upstream_ca)] if settings.upstream_ca else []
    for certificate in settings.client_cert:
        flags += ["--client-cert", f"{certificate.host}={os.path.abspath(certificate.file)}"]
    return flags


def _bundles_folder_note(run: Run) -> str:
    guess = "For a bundle this is only a guess. It must be the folder that the agent runs in"
    kept = KeptWorkspace.of(run)
    commit = next((each.commit for each in kept.start.repositories if not each.path), "") if kept else ""
    if not (kept and commit):
        return f"{guess}."
    where = "" if kept.start.folder == "." else f", with the workspace at {kept.start.folder}"
    return f"{guess}{where}, in a clone that has commit {commit[:12]}."


def _name_and_store(store: Store, run: Run, settings: Settings) -> tuple[str, Path]:
    """A bundle is unpacked only for as long as the viewer runs, so its fork goes into the user's own store."""
    if bundle := bundle_file(store):
        own = settings.store if isinstance(settings.store, Path) else Path("recordings")
        return f"{bundle}:{run.name}", own.resolve()
    if not is_folder(store):
        raise UsageError("a fork needs a store that is a folder. Copy the run to one first, with wiretape pull")
    if run.name.startswith("-"):
        raise UsageError("a name that begins with a dash would be taken for an option. Rename the run's file first")
    return run.name, store.root.resolve()


def _agents_folder(store: Store, run: Run, kept_in: Path) -> Path | None:
    """A run names it by its path from the store. For a bundle that is only a guess, and so others are tried."""
    if not (run.header.command and run.header.folder):
        return None
    recorded = Path(os.path.normpath(kept_in / run.header.folder))
    if not (bundle := bundle_file(store)):
        return recorded
    paths = [word for word in run.header.command if word.strip("./") and not os.path.isabs(word)]
    folders = [folder for folder in (recorded, Path.cwd(), Path(bundle).parent) if os.path.isdir(folder)]
    return max(folders, key=lambda folder: sum(os.path.exists(folder / path) for path in paths))


def _warnings(store: Store, run: Run, folder: Path | None, flags: list[str]) -> Iterator[str]:
    if not run.header.command:
        yield "this run has no command. After the last option, add -- and the one that starts the agent"
    if is_held(store, run.header):
        yield "the command after -- came from elsewhere and is not approved. Read it before you run it"
    if folder and not os.path.isdir(folder):
        yield f"there is no folder {folder}. Fill in Folder with the one that the agent runs in"
    if placeholders.ANY.search(" ".join([*flags, *run.header.command]).encode(errors="replace")):
        yield "the command has a placeholder for a redacted value. Put the value in its place if the agent needs it"


def shell_line(words: Iterable[str]) -> str:
    """For a POSIX shell. A character that a terminal would obey or hide is spelled out."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    if "\0" in word:
        raise UsageError("a command cannot hold a NUL character")
    pieces = []
    for is_plain, characters in groupby(word, lambda character: character.isprintable() or character == "\n"):
        text = "".join(characters)
        octal = "" if is_plain else "".join(f"\\{byte:03o}" for byte in text.encode(errors="replace"))
        pieces.append(shlex.quote(text) if is_plain else f"\"$(printf '{octal}')\"")
    return "".join(pieces) or "''"
