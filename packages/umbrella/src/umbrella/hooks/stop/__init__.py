"""`hook stop`: keep the agent working while its own work lacks receipts, but never for ever.

`handler` leads through the steps. `review` sorts the gate's findings into the agent's own and the
rest, `decision` chooses between blocking and letting go, and `wording` says it.
"""
