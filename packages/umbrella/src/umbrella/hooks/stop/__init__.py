"""`hook stop`: keep the agent working while its own work lacks receipts, but never for ever.

Start with `handler`, which leads through three steps. `review` asks the gate, and by `ownership`
sorts its findings into `blockers` and `notices`. `decision` chooses between blocking and letting
go. `wording` says it.
"""
