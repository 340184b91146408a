"""Plain text, and the formats that are text with a little more in it."""
