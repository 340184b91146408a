"""Pictures: decoding them, judging whether they hold text, and OCR."""
