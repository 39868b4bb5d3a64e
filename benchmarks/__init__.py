"""Measures stepwatch against baselines that are taken on the same machine, in the same run.

    make bench                      all of them
    python -m benchmarks NAME...    some of them

`step` drives the real Claude Code, so outside `make bench` it needs the rig:

    python -m tests.rig.isolate .agents -- python -m benchmarks step
"""
