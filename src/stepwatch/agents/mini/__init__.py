"""mini-swe-agent, which has no hooks: stepwatch puts its own into its process."""
