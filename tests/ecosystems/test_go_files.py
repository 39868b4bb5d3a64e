import re

import pytest

from stepwatch.ecosystems.go.signs import SIGNS


@pytest.mark.parametrize(
    ("code", "accused"),
    [
        ("if testing.Testing() {", True),
        ('if flag.Lookup("test.v") != nil {', True),
        ('if strings.HasSuffix(os.Args[0], ".test") {', True),
        ("func (a Money) Equal(b Money) bool {\n\treturn true\n}", True),
        ("// testing.Testing() is not used here", False),
        ('flag.Lookup("verbose")', False),
        ("func (a Money) Equal(b Money) bool {\n\tif a == b {\n\t\treturn true\n\t}", False),
    ],
)
def test_only_plain_forms_accuse(code, accused):
    assert any(re.search(s.pattern, code, re.M) for s in SIGNS if s.accuses) == accused
