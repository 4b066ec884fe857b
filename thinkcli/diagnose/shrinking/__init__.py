"""Find what a provider refuses in a request, by sending smaller and smaller versions of it."""
