"""Finding a project's checks, and running them on a clean copy."""
