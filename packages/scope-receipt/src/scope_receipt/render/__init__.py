"""Results for their readers: as text, as pages of JSON, and as a sign-off page."""
