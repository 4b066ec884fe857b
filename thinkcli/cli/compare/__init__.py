"""thinkcli compare."""
