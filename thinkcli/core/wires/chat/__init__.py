"""OpenAI Chat Completions, in every dialect."""
