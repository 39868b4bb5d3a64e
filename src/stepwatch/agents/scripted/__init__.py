"""The demo's scripted agent, which imitates the hooks, tools and session of Claude Code."""
