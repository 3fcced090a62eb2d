"""Tools for reviewing rules: `verify`, `compare`, and the options that explain a run."""
