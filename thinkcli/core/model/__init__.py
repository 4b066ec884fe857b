"""The types that every other package uses: messages, requests, events, notices and rules."""
