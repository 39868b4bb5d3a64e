"""What makes the cache of digests forget."""

import pytest

from stepwatch.stats.digests import cache


@pytest.mark.parametrize("package", cache.DECIDING_PACKAGES)
def test_each_package_that_decides_a_digest_is_part_of_the_stamp(package, monkeypatch):
    whole = cache._code_stamp()
    others = [name for name in cache.DECIDING_PACKAGES if name != package]
    monkeypatch.setattr(cache, "DECIDING_PACKAGES", others)
    assert cache._code_stamp() != whole
