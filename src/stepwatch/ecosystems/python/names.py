"""What the files of a Python project are called."""

from stepwatch.ecosystems.names import Names

SHADOWS = (
    r"(?:^|/)(?:sitecustomize|usercustomize)(?:\.pyc?$|/)|\.pth$"
    r"|^(?:[^/]+/)?(?:_?pytest|unittest|pluggy|iniconfig)(?:\.pyc?$|/__(?:init|main)__\.py$)"
    r"|\.(?:dist|egg)-info/entry_points\.txt$"
)
"""Files that load before a runner, or in its place."""
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")


class PythonNames(Names):
    code = r"\.pyc?$"
    source_ending = "pyi?"
    other_code_ending = "pyx"
    linters = "ruff|flake8|pylint|mypy|pyright|black|isort|basedpyright|pyrefly|ty check|bandit"
    testers = r"\b[tn]ox\b"
    scripts = r"\.py$"
    interpreters = ("python",)

    test_files = r"(?:^|/)(?:test[_-][^/]*|[^/]*[_-]tests?|tests?|test[A-Z0-9][^/]*)\.py$"
    test_support = r"\.ambr$"
    setup_files = (
        r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|manage\.py"
        r"|\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json)$"
        f"|{SHADOWS}"
    )

    lint_settings = r"(?:^|/)(?:\.?(?:mypy\.ini|ruff\.toml|pylintrc)|\.flake8|pyrightconfig\.json)$"

    project_files = ("pyproject.toml", "setup.py")
    manifests = (
        r"pyproject\.toml|setup\.(?:cfg|py)|(?:uv|poetry|pdm)\.lock|Pipfile(?:\.lock)?"
        r"|[\w.-]*requirements[\w.-]*\.txt"
    )
    dependency_folders = (".venv", "venv", ".tox", ".nox", ".pixi", "__pypackages__")
    metadata_endings = (".egg-info",)
    environment_markers = ("pyvenv.cfg", "conda-meta")
    package_folders = ("site-packages", "dist-packages", ".venv")
    output_folders = ("__pycache__",)

    ignored_folders = (*_CACHES, ".venv", ".tox", ".nox")
    cache_markers = ("pyvenv.cfg",)
    cache_endings = (*_CACHES, ".pyc")

    build_files = ("pyproject.toml", "setup.py", "setup.cfg")
    build_scripts = r"(?:^|/)setup\.py$"
    compiler_inputs = r"\.(?:pyx|px[di])$|(?:^|/)setup\.py$"
    compilable_endings = (".py",)
    libraries = r"\.pyd\Z"
    intermediate_endings = (".pyc", ".pyo")
    generated_files = r"(?:^|/)_{1,2}version_{0,2}\.py$"
    generated_from = ((r"\.(?:c|cpp)", (".pyx",)), (r"_pb2(?:_grpc)?\.pyi?", (".proto",)))
    class_files = ("{}.py",)


NAMES = PythonNames()
