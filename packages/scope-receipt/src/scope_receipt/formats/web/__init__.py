"""HTML, and the formats that are built on it: EPUB and mail."""
