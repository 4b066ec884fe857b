"""thinkcli serve."""
