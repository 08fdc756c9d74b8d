"""The pytest plugin, under the name by which pytest loads it. Its code is the light client's."""

from wiretape.client.pytest_plugin import *  # noqa: F403
