"""thinkcli probe."""
