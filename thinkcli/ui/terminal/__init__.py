"""The live view of a reply in a terminal."""
