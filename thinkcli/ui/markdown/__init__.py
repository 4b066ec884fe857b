"""Markdown, laid out for a terminal as it arrives."""
