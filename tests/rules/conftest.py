import pytest

from tests.rules.scenes import Scene


@pytest.fixture(params=[False, True], ids=["session", "live"])
def scene(request):
    return Scene(live=request.param)
