from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options
from wiretape.cli.text.transfer import progress_bar, report, some_of, url_and_names
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape_sharing.buckets.bucket import Bucket
from wiretape_sharing.buckets.pulling import pull
from wiretape_store.store import Store


@click.command("pull", cls=Verb)
@click.argument("words", nargs=-1, metavar="URL [GLOB]...")
@options("store", overwrite="Replace a different run of the same name in the store.")
@json_option
def command(words: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Fetch runs from a bucket.

    URL is s3://BUCKET/PREFIX, or the same with gs:// or az://. Without a name or glob, every run is fetched.
    """
    url, patterns = url_and_names("pull", words)
    settings = load_settings(flags)
    store, bucket = Store(settings.folder), Bucket(url)
    with progress_bar("pulling") as progress:
        moved = pull(bucket, store, patterns, overwrite=settings.overwrite, progress=progress)
    if not moved.runs:
        say(f"there are no runs in {bucket.url}. Check the prefix")
    if held := [run.name for run in moved.runs if run.unapproved]:
        say(f"the commands of these runs came from elsewhere, and are not run until you approve them: {some_of(held)}")
    report(moved, bucket.url, "pulled", as_json=as_json)
