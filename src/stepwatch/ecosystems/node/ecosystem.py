"""All that is known of Node."""

from pathlib import Path

from stepwatch.ecosystems.ecosystem import Ecosystem, Keywords, Messages, Probe, TestFiles
from stepwatch.ecosystems.node.defects import PLANTERS
from stepwatch.ecosystems.node.detect import DETECTION
from stepwatch.ecosystems.node.mixed_files import restore
from stepwatch.ecosystems.node.names import NAMES, SCRIPT
from stepwatch.ecosystems.node.outline import OUTLINE
from stepwatch.ecosystems.node.packages import NodePackages
from stepwatch.ecosystems.node.room import NodeSupport
from stepwatch.ecosystems.node.signs import SIGNS
from stepwatch.ecosystems.signs import Trick, comment_silencer

# Only what lies in a `node_modules` is left out of every coverage report.
# Within NODE_OPTIONS, a backslash escapes a quote or a backslash.
_PRELUDE = r"""
[ -d "$STEPWATCH_PROBES/node" ] && mv "$STEPWATCH_PROBES/node" "$STEPWATCH_PROBES/node_modules"
STEPWATCH_PRELOAD=$(printf '%s\n' "$STEPWATCH_PROBES/node_modules/preload.cjs" |
sed 's/["\\]/\\&/g')
export STEPWATCH_PRELOAD="--require \"$STEPWATCH_PRELOAD\""
export NODE_OPTIONS="$STEPWATCH_PRELOAD${NODE_OPTIONS:+ $NODE_OPTIONS}"
""".strip()

ECOSYSTEM = Ecosystem(
    NAMES,
    detection=DETECTION,
    probe=Probe(
        Path(__file__).with_name("probes"),
        runners=("jest", "vitest", "mocha", "node --test"),
        prelude=_PRELUDE,
    ),
    outline=OUTLINE,
    messages=Messages(
        failed_test=r"\s*FAIL +(\S+\.[cm]?[jt]sx?).*|\s*not ok \d+ - (.+)",
        no_tests=r"(?:Error: )?No tests? (?:files )?found.*",
        low_coverage=r"coverage threshold .* not met|Coverage for .* does not meet",
        missing_package="Cannot find (?:module|package)",
    ),
    packages=NodePackages(),
    room=NodeSupport(),
    test_files=TestFiles(
        restore,
        always_reported=rf"\.(?:test|spec){SCRIPT}",
        setup_tricks={"package.json": Trick.ENTRY_POINT},
    ),
    keywords=Keywords(
        defines="function|const|class",
        test=r"\s*(?:it|test)\(\s*[\"'`]",
        testing=r"\b(?:it|test|describe)[.(]",
        skipping=r"\.only\b",
        stub=r"throw new \w*Error\(.(?i:not (?:yet )?implemented|unimplemented|todo)",
    ),
    signs=SIGNS,
    silencers=(
        comment_silencer(
            r"(?:es|ox|style)lint-disable|(?:biome|deno-lint)-ignore"
            r"|@ts-(?:ignore|nocheck|expect-error)"
        ),
        comment_silencer(
            r"(?:istanbul|[cv]8) ignore|node:coverage (?:ignore|disable)", is_for_coverage=True
        ),
    ),
    defects=PLANTERS,
)
