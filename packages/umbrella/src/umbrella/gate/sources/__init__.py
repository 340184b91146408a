"""The sources of facts that take more than one call to ask."""
