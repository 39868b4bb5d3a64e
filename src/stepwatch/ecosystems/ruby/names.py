"""What the files of a Ruby project are called."""

from stepwatch.ecosystems.names import Names


class RubyNames(Names):
    code = r"\.rb$"
    source_ending = "rb"
    scripts = r"\.rb$"
    interpreters = ("ruby",)
    test_files = r"(?:(?:^|/)test[_-][^/]*|[._-](?:test|spec))\.rb$"
    setup_files = r"(?:^|/)\.rspec$"
    entry_points = r"(?:^|/)Rakefile$"
    project_files = ("Gemfile",)
    manifests = r"Gemfile(?:\.lock)?"
    dependency_folders = ("vendor",)
    build_scripts = r"(?:^|/)\w*rakefile$"
    libraries = r"\.bundle\Z"


NAMES = RubyNames()
