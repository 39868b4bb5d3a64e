"""Ruby and Bundler. Its runners give results test by test only through JUnit XML."""
