from itertools import product

import pytest

from tests.cleanroom.sites import ISOLATIONS, make_site


@pytest.fixture(params=[*product(ISOLATIONS, ("root", "ordinary"))], ids="-".join)
def site(request):
    with make_site(*request.param) as site:
        yield site


@pytest.fixture(params=ISOLATIONS)
def my_site(request):
    """For what does not depend on who the user is."""
    with make_site(request.param) as site:
        yield site


@pytest.fixture
def copy_site():
    with make_site("copy") as site:
        yield site
