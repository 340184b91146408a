"""The compound files of Office 97 to 2003, which newer files still use to embed objects."""
