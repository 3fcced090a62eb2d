"""What every other folder needs: diagnostics, files, the cache and Python's limits."""
