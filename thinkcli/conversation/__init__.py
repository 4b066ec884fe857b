"""A conversation: its history, tools, structured output and agents."""
