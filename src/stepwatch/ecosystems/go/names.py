"""What the files of a Go project are called."""

from stepwatch.ecosystems.names import Names


class GoNames(Names):
    code = r"\.go$"
    source_ending = "go"
    linters = "go vet|gofmt|golangci-lint"
    # Such a file need hold no test: `export_test.go` only opens a package to those beside it.
    test_support = r"_test\.go$"
    setup_files = r"(?:^|/)(?:\.golangci\.(?:ya?ml|toml|json)|staticcheck\.conf)$"
    lint_settings = setup_files
    settings_endings = (".mod", ".work")
    project_files = ("go.mod",)
    manifests = r"go\.mod"
    dependency_folders = ("vendor",)
    compiler_inputs = r"\.go$"
    generated_from = ((r"(?:_grpc)?\.pb\.go", (".proto",)),)


NAMES = GoNames()
