"""thinkcli chat."""
