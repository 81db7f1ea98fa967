"""Statistical tests of rows that were sampled elsewhere. They take arrays, and know no file."""
