"""One reader for each cloud format, imported when a file needs it."""
