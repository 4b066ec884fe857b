"""Gemini generateContent. Its responses are read, and never written."""
