"""All that is known of each language, in one folder for each."""
