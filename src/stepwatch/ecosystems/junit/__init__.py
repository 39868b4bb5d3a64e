"""JUnit XML, the report that a runner of any language may write."""
