"""The types that every other package speaks in: messages, requests, events, notices and rules."""
