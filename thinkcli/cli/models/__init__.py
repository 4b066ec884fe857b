"""thinkcli models."""
