"""wiretape records an agent's HTTP traffic and plays it back."""

from wiretape.version import VERSION as __version__

__all__ = ["__version__"]
