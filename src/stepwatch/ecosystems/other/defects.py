"""Defects for the remaining languages with braces."""

from stepwatch.ecosystems.patches import MISSING
from stepwatch.ecosystems.token_defects import TokenPlanter

_INCLUDE = f'#include "{MISSING}.h"'
_PHP_HEAD = r"(?s)<\?php(?:.*?\b(?:namespace|declare)\b[^;{]*;)*"
_BY_SUFFIXES = {
    ".c .h .cc .cpp .cxx .hh .hpp": TokenPlanter("cpp", _INCLUDE),
    ".m .mm": TokenPlanter("objective-c++", _INCLUDE),
    ".cs": TokenPlanter("csharp", f"using {MISSING};"),
    ".swift": TokenPlanter("swift", f"import {MISSING}"),
    ".dart": TokenPlanter("dart", f"import '{MISSING}.dart';", narrows_null=True),
    ".php": TokenPlanter("php", f"require '{MISSING}.php';", _PHP_HEAD),
}
PLANTERS = {
    suffix: planter.patches_for
    for suffixes, planter in _BY_SUFFIXES.items()
    for suffix in suffixes.split()
}
