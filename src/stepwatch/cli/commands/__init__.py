"""One file for each command, named after it, with its flags, its typed arguments and its body.

A command's `add_arguments(parser)` declares the flags and calls `parser.set_body`.
"""
