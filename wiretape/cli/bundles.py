"""The options of the commands that check a bundle."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wiretape.cli.options import by_metavar
from wiretape.settings.table import size

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def _key(_context: click.Context, _option: click.Parameter, value: str | None) -> "Ed25519PublicKey | None":
    if value is None:
        return None
    from wiretape_sharing.signing.keys import public_key

    return public_key(Path(value))


def _size(_context: click.Context, _option: click.Parameter, value: str | None) -> int:
    from wiretape_sharing.bundles.unpacking import MAX_SIZE

    try:
        return MAX_SIZE if value is None else size(value)
    except ValueError as error:
        raise click.UsageError(f"--max-size takes {error}, not {value!r}.") from None


key_option = click.option(
    "--key", metavar="PUBLIC", shell_complete=by_metavar, callback=_key, help="Require a signature by this Ed25519 key."
)
max_size_option = click.option(
    "--max-size", metavar="SIZE", callback=_size, help="The most that a bundle may unpack to. Default: 1GiB."
)
