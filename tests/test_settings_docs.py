"""Keeps the pages on keys and config true."""

import re
from pathlib import Path

from stepwatch.store.settings import StoreLimits, load_limits
from stepwatch.ui.actions.reference import page

DOCS = Path(__file__).parents[1] / "docs"


def test_every_key_is_listed():
    renew = "run: python -m stepwatch.ui.actions.reference > docs/keys.md"
    assert (DOCS / "keys.md").read_text() == page(), renew


def test_the_config_shows_the_defaults(tmp_path, monkeypatch):
    text = (DOCS / "config.md").read_text()
    (tmp_path / "config").write_text(re.search("```toml\n(.*?)```", text, re.DOTALL)[1])
    monkeypatch.setenv("STEPWATCH_CONFIG", str(tmp_path / "config"))
    assert load_limits() == StoreLimits()
