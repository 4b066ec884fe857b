"""thinkcli replay."""
