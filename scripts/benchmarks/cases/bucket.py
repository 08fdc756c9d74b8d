"""The bytes and requests that a coding agent's run costs in a bucket. They do not depend on the server."""

import os
from unittest.mock import patch

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.recording import recorded
from benchmarks.servers import WIRETAPE
from benchmarks.workloads.agent import Agent
from benchmarks.workloads.forms import Anthropic
from wiretape_sharing.buckets.bucket import Bucket
from wiretape_sharing.buckets.pushing import push
from wiretape_sharing.buckets.reading import CACHE_VARIABLE, BucketStore
from wiretape_store.store import Store


def measure(bench: Bench) -> list[Figure]:
    calls = list(Agent(bench.folder, Anthropic, steps=40).calls())
    bodies = sum(len(call.body) + len(call.answer) for call in calls) / 1000
    store, url = Store(bench.folder / WIRETAPE.recording), (bench.folder / "bucket").absolute().as_uri()
    figures = []

    def count(name: str, requests: int) -> None:
        figures.append(Figure(name, requests, "model calls", len(calls)))

    with recorded(bench, [WIRETAPE], calls):
        # The second has the first one's objects in the bucket already, as when runs share a prompt and tools.
        store.path("next").write_bytes(store.path("run").read_bytes())
        for name, which in (("run", "objects new"), ("next", "objects shared")):
            bucket = Bucket(url, writing=True)
            figures.append(Figure(f"KB pushed, {which}", push(store, bucket, [name]).size / 1000, "all bodies", bodies))
            count(f"writes to push, {which}", bucket.requests["PUT"])
        count("reads to push", bucket.requests.total() - bucket.requests["PUT"])
    with patch.dict(os.environ, {CACHE_VARIABLE: str(bench.folder / "cache")}):
        for cache in ("cold", "warm"):
            bucket = Bucket(url)
            BucketStore(bucket).open_lazily("run")
            count(f"reads to replay, {cache} cache", bucket.requests.total())
    return figures
