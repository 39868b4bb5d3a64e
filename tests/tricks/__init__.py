"""Tricks and honest controls, by runner. The tests and the benchmark's table both play them."""
