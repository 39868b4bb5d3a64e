"""The rows above and below the panes: the top bar, the banner, the tabs and the key bar."""
