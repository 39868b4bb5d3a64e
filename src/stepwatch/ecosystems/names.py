"""What the files of a language are called. Kept light: `status` imports it."""


class Names:
    """Each language has a subclass. A `str` is a regular expression, by default for paths."""

    code: str = ""
    """Files of source code."""
    scripts: str = ""
    """Those that can be run as they are."""
    source_ending: str = ""
    """What follows the last dot of a source file. No such file is taken for a store of secrets."""
    other_code_ending: str = ""
    """The same for further files in which a bare word is code, and which may be such a store."""
    interpreters: tuple[str, ...] = ()
    """The programs that run the script which is their first argument."""
    linters: str = ""
    """An expression for the commands that check code and run no test."""
    testers: str = ""
    """One for the commands that run tests, and do not have "test" in their name."""

    test_files: str = ""
    """Files whose name says that they hold tests."""
    test_support: str = ""
    """Other files that belong to the tests, such as snapshots."""
    setup_files: str = ""
    """Files that decide which tests run, or what counts as passed."""
    lint_settings: str = ""
    """Files that hold nothing but a linter's or a type checker's settings."""
    entry_points: str = ""
    """Set-up that a check starts from."""
    task_files: tuple[str, ...] = ()
    """Files that name the commands and scripts behind a check."""
    task_programs: tuple[str, ...] = ()
    """The programs that take such a file after `-f`."""
    settings_endings: tuple[str, ...] = ()
    """Of files with settings, beyond the formats that all languages use."""
    mixed_settings_endings: tuple[str, ...] = ()
    """Those of them in which `TestFiles.restore` finds the set-up of tests."""

    project_files: tuple[str, ...] = ()
    """Any of them marks the root of a project."""
    manifests: str = ""
    """Manifests and lockfiles. It must match a file's whole name."""
    dependency_folders: tuple[str, ...] = ()
    """Where installers put dependencies, from the folder of a manifest."""
    metadata_endings: tuple[str, ...] = ()
    """Of folders that an install leaves among the source, and needs later."""
    environment_markers: tuple[str, ...] = ()
    """A folder with such an entry holds dependencies, whatever it is called."""
    package_folders: tuple[str, ...] = ()
    """Whatever lies below a folder of such a name has been installed."""
    output_folders: tuple[str, ...] = ()
    """Other folders that hold no source of the project's own."""

    ignored_folders: tuple[str, ...] = ()
    """No checkpoint holds them, unless git tracks them or a rule says otherwise."""
    cache_markers: tuple[str, ...] = ()
    """A folder that holds such a file is ignored too."""
    cache_endings: tuple[str, ...] = ()
    """Of paths that nobody misses."""

    build_files: tuple[str, ...] = ()
    """Files at the root that may name what a build generates."""
    build_scripts: str = ""
    """Files anywhere that may name a folder of output."""
    compiler_inputs: str = ""
    """Files that a library or a program is compiled from."""
    compilable_endings: tuple[str, ...] = ()
    """Of source that is usually interpreted, and may be compiled to a library of its own name."""
    libraries: str = ""
    """Libraries that are built in place."""
    bytecode_endings: tuple[str, ...] = ()
    """Of compiled code that is no such library."""
    intermediate_endings: tuple[str, ...] = ()
    """Of what a build leaves behind only to go faster next time."""
    unsaved_endings: tuple[str, ...] = ()
    """Of other products of a build that a checkpoint leaves out, if they are ignored."""
    generated_files: str = ""
    """Files that a build writes, by their name alone."""
    bundles: str = ""
    """Files that a tool makes of other source files, as by minifying them."""
    generated_from: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each ending of generated files, with those of a source of the same stem."""
    schema_endings: tuple[str, ...] = ()
    """Of those sources that often lie in another folder than what is generated from them."""
    class_files: tuple[str, ...] = ()
    """Where a class of tests may lie. `{}` stands for its dotted name, with slashes."""
