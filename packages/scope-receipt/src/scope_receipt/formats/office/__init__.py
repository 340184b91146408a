"""Word processing, sheets and slides: Office, OpenDocument and RTF."""
