"""Measures stepwatch on real projects, which are not part of the repository.

    python -m benchmarks.real verdicts|commits|lines|speed|culprit FOLDER [PROJECT...]

FOLDER holds clones that are set up as their contributors do it, and a `projects.toml` with a table
for each. The benchmarks edit their files and check other commits out, and put both back.

    [click]
    tests = ".venv/bin/python -m pytest -q"  # What runs its tests in place.
    source = "src/click/*.py"                # Where defects are planted.
    commits = 15                             # How many of its last commits to replay.
    lcov = "… {}"                            # Writes lcov or a Go profile to {}, for `lines`.
    since = "HEAD~30"                        # The baseline for `lines`.
    slow = true                              # Its suite takes 20 s or more, for `speed`.
    testmon = "… --testmon"                  # Runs it under pytest-testmon, for `speed`.
    culprit = true                           # It is tested by pytest, for `culprit`.
"""
