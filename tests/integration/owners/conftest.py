import pytest

from tests.integration.enforce.conftest import _one_api_server, described, enforce, patch, undo  # noqa: F401


@pytest.fixture(params=[False, True], ids=["ordinary", "enforced"])
def is_enforced(request):
    return request.param


@pytest.fixture
def force(patch):  # noqa: F811
    return lambda *arguments, **options: patch(*arguments, force_conflicts=True, **options)
