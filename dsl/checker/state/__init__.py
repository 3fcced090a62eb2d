"""What the checker knows as it goes: names, op definitions, messages and findings."""
