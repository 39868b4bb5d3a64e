"""A scripted agent and a scratch project, for `stepwatch demo`."""
