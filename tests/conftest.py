import pytest
from hypothesis import HealthCheck, settings

from support.provider import Provider
from support.shell import Shell
from wiretape_store.store import Store

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile("seeded")


@pytest.fixture
def provider():
    provider = Provider()
    yield provider
    provider.stop()


@pytest.fixture
def sh(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "recordings")
