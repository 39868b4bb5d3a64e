"""Measures stepwatch against baselines that are taken on the same machine, in the same run.

    python -m benchmarks [cockpit] [checkpoints]
    python -m tests.rig.isolate .agents -- python -m benchmarks

Only the second form includes `step`, which drives the real Claude Code.
"""
