"""What runs teach: statistics, comparisons, trials, bundles and reports."""
