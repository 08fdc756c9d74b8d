from typing import Any

import click

from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.transfer import progress_bar, report, some_of, url_and_names
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape.stores import existing_folder, no_runs_in
from wiretape_sharing.buckets.bucket import Bucket
from wiretape_sharing.buckets.pushing import push


@click.command("push", cls=Verb)
@click.argument("words", nargs=-1, metavar="URL [GLOB]...", shell_complete=run_names)
@options("store", overwrite="Replace a different run of the same name in the bucket.")
@json_option
def command(words: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Send runs to a bucket.

    URL is s3://BUCKET/PREFIX, or the same with gs:// or az://. Without a name or glob, every run is sent.
    """
    url, patterns = url_and_names("push", words)
    settings = load_settings(flags)
    store = existing_folder(settings)
    names = store.matching(patterns or ["*"])
    if not names:
        say(no_runs_in(store))
    bucket = Bucket(url, writing=True)
    with progress_bar("pushing") as progress:
        moved = push(store, bucket, names, overwrite=settings.overwrite, progress=progress)
    if bare := [run.name for run in moved.runs if run.unredacted]:
        say(f"recorded with --redact off, so any secrets are now in the bucket: {some_of(bare)}")
    report(moved, bucket.url, "pushed", as_json=as_json)
