"""Readers and writers of label, result and subtitle files. Boxes become a :class:`TextTable`."""
