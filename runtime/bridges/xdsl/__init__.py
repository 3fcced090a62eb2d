"""The bridges to xDSL: custom syntax in `text`, modules in memory in `module_pass`."""
