import json

import pytest

from stepwatch.agents.permissions import SIZE_MOST, documents


def test_rules_are_read_however_they_were_saved_unless_they_are_too_large(tmp_path):
    (small := tmp_path / "small.json").write_bytes(b'\xef\xbb\xbf{"a": 1}\r\n')
    (large := tmp_path / "large.json").write_text("{}".ljust(SIZE_MOST + 1))
    assert [*documents([tmp_path / "absent", tmp_path, small], json.loads)] == [{"a": 1}]
    with pytest.raises(ValueError, match="too large"):
        next(documents([large], json.loads))
