"""thinkcli lint."""
