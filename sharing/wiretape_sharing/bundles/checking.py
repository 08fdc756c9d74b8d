"""Checking every line, object and body of an unpacked bundle."""

from collections.abc import Iterable, Iterator

from wiretape_protocols.limits import human_size
from wiretape_sharing.bundles.manifest import ManifestEntry
from wiretape_sharing.bundles.packing import whole_lines
from wiretape_sharing.bundles.unpacking import Bundle, too_large
from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import approval, run_rules
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import Verdict, verify_runs

# A body is made of ranges of earlier ones, so a small run can stand for any number of bytes.
_BODIES_PER_BYTE = 16


def verdicts(bundle: Bundle) -> Iterator[Verdict]:
    """One for each run, in the manifest's order. Raises Damage for what is no run's fault."""
    store, used, sound = bundle.store, set[str](), True
    _limit_bodies(bundle)
    for entry in bundle.manifest.runs:
        if entry.name not in store:
            verdict = Verdict(entry.name, (f'run "{entry.name}" is listed, but is missing',), None)
        else:
            [verdict] = verify_runs(store, [entry.name])
        problems = [_without_folder(problem, bundle) for problem in verdict.problems]
        if verdict.run:
            problems += _against_manifest(bundle, entry, verdict.run)
            used |= verdict.run.objects
        sound = sound and not problems
        yield verdict._replace(problems=tuple(problems))
    if sound and (stray := set(bundle.manifest.objects) - used):
        raise Damage(f"{bundle.where} is damaged: no run in it uses object {min(stray)}")


def headers_of(bundle: Bundle, checked: Iterable[Verdict]) -> dict[str, RunHeader]:
    """By name. Raises Damage unless every run is sound."""
    headers, rules = {}, dict[str, RunRules]()
    for verdict in checked:
        if verdict.problems or not verdict.run:
            raise Damage(f"{bundle.where} is damaged: {verdict.problems[0]}")
        headers[verdict.name] = verdict.run.header
    for entry in bundle.manifest.runs:
        if rules.setdefault(headers[entry.name].id, entry.rules) != entry.rules:
            raise Damage(f'{bundle.where} is damaged: run "{entry.name}" has the id of another, but not its rules')
    return headers


def as_store(bundle: Bundle) -> Store:
    """Checked, and as an import into an empty store would leave it."""
    headers = headers_of(bundle, verdicts(bundle))
    if any(entry.rules for entry in bundle.manifest.runs):
        for entry in bundle.manifest.runs:  # Even empty ones, so that no run falls back on its parent's.
            run_rules.write(bundle.store, headers[entry.name].id, entry.rules)
    approval.hold(_NoRuns(bundle.store.root), *headers.values())
    return bundle.store


class _NoRuns(Store):
    """The store as it was before its runs came, which therefore cannot vouch for their own commands."""

    def headers(self) -> Iterator[tuple[str, RunHeader]]:
        return iter(())


def _limit_bodies(bundle: Bundle) -> None:
    total, limit = 0, _BODIES_PER_BYTE * bundle.max_size
    for name in bundle.store.names():
        try:
            total += sum(body.size for step in bundle.store.read(name).steps for body in step.bodies)
        except Damage:
            continue
        except NewerFormat as error:
            raise NewerFormat(f"{bundle.where}: {_without_folder(str(error), bundle)}") from None
        if total > limit:
            raise too_large(bundle.where, "its bodies, written out in full", human_size(limit))


def _against_manifest(bundle: Bundle, entry: ManifestEntry, run: Run) -> Iterator[str]:
    if run.digest != entry.digest:
        yield f'run "{entry.name}" does not have the digest that the manifest lists'
    elif whole_lines(file := bundle.store.path(entry.name).read_bytes(), run) != file:
        yield f'run "{entry.name}" ends within a line'


def _without_folder(message: str, bundle: Bundle) -> str:
    """The user knows nothing of the temporary store, and advice on mending a store does not hold for it."""
    message = message.replace(str(bundle.store.root / "x").removesuffix("x"), "")
    return message.partition(". If the store is in git")[0].partition(". Restore the file")[0]
