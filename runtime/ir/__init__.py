"""The IR in memory: ops, values, blocks and regions, with their types and attributes."""
