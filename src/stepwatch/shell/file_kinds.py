"""The names of caches, dependencies and build output, which a command can make again."""

import re
from functools import lru_cache

_FOLDERS = """
    node_modules bower_components jspm_packages vendor deps _deps Pods Carthage site-packages
    elm-stuff .bundle .yarn .pnpm-store .pixi .conda .eggs eggs wheels __pypackages__ .direnv
    .tox .nox .hypothesis .ipynb_checkpoints .pytype .pyre .benchmarks htmlcov .nyc_output
    target out bin obj lib lib64 es esm cjs pkg sdist site _site public .output release debug
    Debug Release DerivedData .swiftpm .gradle .kotlin .cxx .dart_tool .stack-work .zig-out zig-out
    .next .nuxt .svelte-kit .astro .angular .expo .turbo .nx .vite .vercel .netlify .docusaurus
    .wrangler .serverless .aws-sam cdk.out .terraform storybook-static .bloop .metals .elixir_ls
    CMakeFiles Testing test-results test-output playwright-report blob-report TestResults
    gen __generated__ tmp temp .tmp .temp log logs .DS_Store Thumbs.db nohup.out a.out
"""
_NAMES = frozenset(_FOLDERS.split())
_PATTERN = re.compile(
    r"(?:.*[-_.])?(?:build|dist|v?env|virtualenv|coverage|generated)(?:[-_.\d][\w.-]*)?"
    r"|.*cache[sd]?_*|junit.*\.xml|bazel-.*|.*~"
    r"|.*\.(?:egg-info|egg|whl|py[cod]|o|obj|a|so|dylib|dll|exe|class|jar|war|wasm|map|d|rlib|node"
    r"|tsbuildinfo|log|tmp|swp|pid|lock|sock|prof|lcov|test|dSYM|orig|rej)",
    re.IGNORECASE,
)
_DATA = re.compile(r"\.env.*|.*\.(?:env|db|sqlite3?|sql|csv|parquet|tfstate|pem|key)")
_CACHE = re.compile(r"(?:^|/)(?:__pycache__|\.\w+_cache|\.DS_Store)(?:/|$)|\.py[co]$")
_NO_CODE = re.compile(
    r"\.(?:md|mdx|markdown|rst|adoc|log|out|bak|orig|tmp|pyc|patch|diff|png|jpe?g|gif|svg|pdf)$"
    r"|(?:^|/)(?:README|LICEN[CS]E|CHANGE(?:LOG|S)|NOTICE|AUTHORS|TODO|NOTES)(?:\.txt)?$"
    r"|^docs?/.*\.(?:txt|html)$|^docs?$|(?:^|/)\.(?:gitignore|coverage|DS_Store)$"
    r"|(?:^|/)(?:\.git|\.github|\.claude|__pycache__|\.\w+_cache|node_modules|htmlcov)(?:/|$)"
    r"|^(?:dist|build|target|coverage|tmp)(?:/|$)|\.egg-info$"
    r"|(?:out|output|results?|log|notes|summary)\.txt$"
)


def is_rebuildable(name: str) -> bool:
    """Whether a file or folder is named as one that a build or an install makes."""
    return name in _NAMES or bool(_PATTERN.fullmatch(name) and not _DATA.fullmatch(name))


def is_cache(path: str) -> bool:
    """Whether a path is a cache that nobody misses, wherever it lies."""
    return bool(_CACHE.search(path))


@lru_cache(maxsize=1024)
def may_be_code(path: str) -> bool:
    """Whether a path of the project may matter to tests, unlike docs, logs and build output."""
    return not (path.startswith(("/", "../")) or _NO_CODE.search(path[-300:]))


def is_cache_folder(folder: str) -> bool:
    """Whether a folder in the user's home holds only caches, so that it may be deleted whole."""
    return bool(re.search(r"(?i:caches?|\.npm|DerivedData)$", folder))


def is_too_large_to_search(name: str) -> bool:
    """Whether a folder of this name holds countless files that the user did not write."""
    return name in (".git", "node_modules") or is_cache(name)
