"""What the files of the remaining languages are called."""

from stepwatch.ecosystems.names import Names


class OtherNames(Names):
    code = r"\.(?:cs|php|swift|exs?|sh|bats|c|cc|cpp|h)$"
    source_ending = "swift|[ch](?:pp)?|cc|cs|php|exs?|lua|dart|tf"
    other_code_ending = "pl|hs|ml|r|jl|zig|mm?"
    linters = "shellcheck|pre-commit"
    scripts = r"\.(?:sh|pl)$"
    interpreters = ("perl", "php")

    test_files = r"(?:(?:^|/)test[_-][^/]*|[_-]test)\.(?:lua|php|pl|c|cpp)$|[._-]spec\.lua$"
    test_support = (
        r"\.bats$|[._-]spec\.(?:sh|cr)$|(?:Tests?|TestCase|[a-z]IT)\.(?:cs|php)$|_spec\.exs$"
    )
    setup_files = (
        r"(?:^|/)(?:phpunit(?:\.dist)?\.xml(?:\.dist)?|CTestCustom\.cmake|\.batsrc"
        r"|[^/]*\.runsettings)$"
    )

    project_files = ("composer.json", "mix.exs")
    manifests = r"composer\.(?:json|lock)|mix\.(?:exs|lock)"
    dependency_folders = ("vendor", "deps")

    build_files = ("CMakeLists.txt", "meson.build", "build.sh")
    build_scripts = r"(?:^|/)CMakeLists\.txt$|\.sh$"
    compiler_inputs = (
        r"\.(?:[ch](?:c|pp|xx)?|hh|inc|mm?|cuh?|zig|nim|swift|[fF](?:90|95|77)?|[sS]|i|cmake)$"
        r"|(?:^|/)(?:CMakeLists\.txt|meson\.build)$"
    )
    libraries = r"\.(?:so(?:\.\d+)*|dylib|dll)\Z"
    bytecode_endings = (".a",)
    intermediate_endings = (".o", ".obj")
    unsaved_endings = (".a", ".so")
    schema_endings = (".proto",)
    generated_from = (
        (r"\.(?:c|cpp)", (".y", ".l")),
        (r"(?:_grpc)?\.pb\.(?:cc|h)", (".proto",)),
        (r"\.mo", (".po",)),
    )


NAMES = OtherNames()
