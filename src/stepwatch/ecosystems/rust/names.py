"""What the files of a Rust project are called."""

from stepwatch.ecosystems.names import Names

CARGO_SETTINGS = r"(?:^|/)(?:\.cargo/config(?:\.toml)?|\.config/nextest\.toml)$"


class RustNames(Names):
    code = r"\.rs$"
    source_ending = "rs"
    linters = "clippy|cargo (?:check|fmt)"
    test_files = r"(?:^|/)(?:tests|[^/]*_tests)\.rs$"
    setup_files = rf"{CARGO_SETTINGS}|(?:^|/)\.?(?:clippy|rustfmt)\.toml$"
    project_files = ("Cargo.toml",)
    manifests = r"Cargo\.toml"
    output_folders = ("target",)
    build_files = ("build.rs",)
    compiler_inputs = r"\.rs$|(?:^|/)Cargo\.toml$"


NAMES = RustNames()
