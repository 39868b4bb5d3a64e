"""All that is known of each language, in one folder for each.

A folder has two entry points. Its `names.py` says what the language's files are called, and is
light enough for every command to load. Its `ecosystem.py` has all the rest.
"""

FOLDERS = ("task_runners", "python", "node", "rust", "go", "jvm", "ruby", "other")
"""Where several have an answer, as to how a file is built, the earlier one counts."""
