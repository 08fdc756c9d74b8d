"""Where a command that only reads finds its runs: in a folder, a bucket or a bundle."""

from wiretape.settings import Settings
from wiretape_store.store import Store


def open_store(settings: Settings) -> Store:
    if isinstance(settings.store, str):
        from wiretape_sharing.buckets import open_bucket

        return open_bucket(settings.store)
    return Store(settings.store)


def locate(settings: Settings, name: str) -> tuple[Store, str]:
    """The store of a run as the user names it, and its name there."""
    return open_store(settings), name
