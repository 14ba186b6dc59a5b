"""Whole datasets: converting, interpolating, checking, counting and indexing them."""
