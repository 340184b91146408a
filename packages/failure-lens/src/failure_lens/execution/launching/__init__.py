"""Starting a command and seeing it to its end. Nothing here knows of policies or stores."""
