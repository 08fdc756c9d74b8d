import argparse
import sys
from collections import Counter
from pathlib import Path

from redaction_study.cases import read_cases
from redaction_study.found import STRETCH, is_found
from redaction_study.replaced import replacements
from redaction_study.sources import LANGUAGES, FetchError, sources

HERE = Path(__file__).parent


def report_found(files: list[Path], seed: int, listing: bool) -> None:
    print(f"Made-up secrets, model-labelled. Found means that no {STRETCH} characters in a row of one are stored.")
    for file in files:
        cases = read_cases(file, seed)
        misses = [case for case in cases if not is_found(case)]
        totals, missed = Counter(case.kind for case in cases), Counter(case.kind for case in misses)
        rows = [(kind, total - missed[kind], total) for kind, total in totals.items()]
        print(f"\n{file.stem:28}{'found':>8}{'cases':>8}{'share':>8}")
        for kind, found, total in [*rows, ("all", len(cases) - len(misses), len(cases))]:
            print(f"  {kind:26}{found:8}{total:8}{found / total:8.1%}")
        if listing:
            for case in misses:
                print(f"missed {case.id} ({case.kind}, {case.via}): {case.text!r}")


def report_replaced(parts: list[str], listing: bool) -> None:
    print("Replacements in ordinary source, those of passwords in its tests and examples included.")
    for part in parts:
        sizes, counts, listed = Counter[str](), Counter[str](), []
        for source in sources(part):
            made = list(replacements(source))
            sizes[source.language] += len(source.text.encode())
            counts[source.language] += len(made)
            listed += made
        rows = [(language, sizes[language], counts[language]) for language in LANGUAGES]
        print(f"\n{part:28}{'MB':>8}{'replaced':>10}{'per MB':>8}")
        for language, size, count in [*rows, ("all", sizes.total(), counts.total())]:
            print(f"  {language:26}{size / 1e6:8.1f}{count:10}{count / size * 1e6:8.2f}")
        if listing:
            for replacement in listed:
                print(f"{replacement.path}: {replacement.new} {replacement.line}")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/measure-redaction",
        description="Measure redaction at the level `secrets`: the share of made-up secrets that it finds, and what "
        "it replaces in ordinary source. The source is fetched once, with pip and npm.",
    )
    parser.add_argument("figure", nargs="?", choices=("found", "replaced"), help="by default both")
    parser.add_argument("--unseen", action="store_true", help="also the parts that were held back at first")
    parser.add_argument("--fresh", action="store_true", help="count replacements in the final set of source")
    parser.add_argument("--list", action="store_true", help="list each miss and each replacement")
    parser.add_argument("--cases", type=Path, metavar="FILE", help="read the cases from this file instead")
    parser.add_argument("--seed", type=int, default=0, help="make up other secrets for the same cases (default: 0)")
    options = parser.parse_args()
    parts = ["seen", "unseen"] if options.unseen else ["seen"]

    if options.figure != "replaced":
        files = [options.cases] if options.cases else [HERE / f"{part}.yaml" for part in parts]
        if missing := [file for file in files if not file.is_file()]:
            parser.error(f"there is no file {missing[0]}")
        report_found(files, options.seed, options.list)
    if options.figure is None:
        print()
    if options.figure != "found":
        try:
            report_replaced(["fresh"] if options.fresh else parts, options.list)
        except FetchError as error:
            print(f"measure-redaction: {error}", file=sys.stderr)
            return 2
    return 0


sys.exit(main())
