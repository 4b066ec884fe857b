"""From what a wire decodes to one reply, by the same rules for every wire."""
