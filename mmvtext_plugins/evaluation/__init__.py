"""Scoring: protocols as data, one matcher, and the metrics on top of it."""
