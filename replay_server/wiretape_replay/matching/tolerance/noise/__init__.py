"""The recognisers of noise in a tool's result.

Each takes a `Parting`, and gives the `Stretch` that explains it or None. It finds a value of its kind on both sides,
and then asks what the two look like and what the words before them call them. Where in doubt it gives None.
"""

from collections.abc import Callable, Iterator

from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.noise import durations, files, names, processes, timestamps
from wiretape_replay.matching.tolerance.noise.parting import Parting

type Recogniser = Callable[[Parting], Stretch | None]

PHRASES: tuple[Recogniser, ...] = (files.long_listing, durations.progress_meter, timestamps.timestamp)
"""Asked before the machines are, since a day or a user's name may be only the first part of one of these."""

VALUES: tuple[Recogniser, ...] = (
    durations.duration,
    processes.address,
    processes.process_id,
    timestamps.epoch,
    names.temporary_name,
    names.commit,
    names.fresh_id,
    processes.process_table,
    timestamps.age,
    durations.optional_duration,
    files.status_field,
)


def spellings(kind: DriftKind, recorded: str, received: str) -> Iterator[tuple[str, str]]:
    """The pairs by which a model may hand a value to a later tool."""
    if kind is DriftKind.PROCESS_ID:
        yield from processes.spellings(recorded, received)
    else:
        yield recorded, received
        if kind is DriftKind.COMMIT:
            yield from names.abbreviations(recorded, received)
