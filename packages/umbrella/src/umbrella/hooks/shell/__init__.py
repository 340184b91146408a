"""`hook shell`: watching the agent's own shell, so that a check that it runs there counts."""
