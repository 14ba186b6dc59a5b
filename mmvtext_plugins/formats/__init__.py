"""Annotation and result files, each format to and from :class:`TextTable`."""
