"""What may be written, and how an entry may change. Nothing here touches the disk."""
