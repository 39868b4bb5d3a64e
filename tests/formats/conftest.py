from pathlib import Path

import pytest

from tests.formats.sessions import ID


@pytest.fixture
def session(tmp_path: Path) -> Path:
    """Where a session will be. It does not exist yet."""
    return tmp_path / f"{ID}.jsonl"
