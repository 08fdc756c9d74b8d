import shutil

import pytest

pytest.register_assert_rewrite("clients.js.project")

from clients.js.project import Project  # noqa: E402


@pytest.fixture
def project(sh, provider):
    if not shutil.which("npm"):
        pytest.skip("needs Node and npm")
    return Project(sh, provider)
