"""What each conversation with an agent began with, and which changes since are the agent's."""
