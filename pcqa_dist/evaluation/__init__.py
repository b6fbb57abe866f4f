"""Statistics and protocols that compare objective scores with people's opinions."""
