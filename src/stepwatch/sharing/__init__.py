"""Reports, ATIF and bundles, and the redaction of secrets in them."""
