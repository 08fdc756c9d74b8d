"""Stores in object storage: pushing to them, pulling from them, and reading them in place."""

from wiretape_sharing.buckets.reading import open_bucket
from wiretape_sharing.buckets.uploader import Uploader

__all__ = ["Uploader", "open_bucket"]
