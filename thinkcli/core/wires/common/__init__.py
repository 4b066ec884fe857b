"""What the wires share."""
