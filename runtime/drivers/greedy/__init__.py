"""The greedy driver and its worklist."""
