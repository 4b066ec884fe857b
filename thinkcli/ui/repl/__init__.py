"""The prompt of a conversation, and its commands."""
