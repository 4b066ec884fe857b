"""Ollama's native JSON lines. Its responses are read; requests go to Ollama's other wires."""
