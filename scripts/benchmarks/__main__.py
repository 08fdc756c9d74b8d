import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.bench import Bench, BenchError
from benchmarks.cases import CASES
from benchmarks.figures import HEADING, setting


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measure wiretape beside its peers.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; by default all")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each server gets (default: 5)")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(CASES)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not shutil.which("taskset") or len(cores := sorted(os.sched_getaffinity(0))) < 2:
        parser.error("this needs Linux, taskset and two cores: one for the server and one for its clients")

    os.sched_setaffinity(0, {cores[-1]})
    print(setting(options.rounds), HEADING, sep="\n\n", flush=True)
    missed = False
    with tempfile.TemporaryDirectory(prefix="wiretape-bench-") as scratch:
        for name in options.cases or CASES:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            (folder / "wiretape.toml").touch()  # Or one in a folder above would apply.
            bench = Bench(folder, Path(sys.prefix, "bytecode"), cores[0], options.rounds)
            bench.checkout.mkdir()
            try:
                figures = CASES[name](bench)
            except BenchError as error:
                print(f"bench: {name}: {error}", file=sys.stderr)
                return 2
            print("\n".join(figure.row(name) for figure in figures), flush=True)
            missed |= any(figure.missed for figure in figures)
    return int(missed)


sys.exit(main())
