"""All that opens over the panes."""
