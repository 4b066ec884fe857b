"""The Agent Client Protocol, version 1: the messages of a prompt turn, live or from a transcript."""
