"""The programs that check code: which they are, what they take in, and what they print."""
