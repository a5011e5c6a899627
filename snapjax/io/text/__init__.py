"""Delimited text, as people and programs save it."""
