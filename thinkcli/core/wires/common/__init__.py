"""Base classes and helpers that the wires share."""
