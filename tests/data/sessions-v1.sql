-- A written store of schema version 1. It never changes: every later release has to open it.
PRAGMA user_version = 1;
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, title TEXT NOT NULL, model TEXT NOT NULL,
    updated REAL NOT NULL, turns INTEGER NOT NULL, setup TEXT NOT NULL);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, role TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX messages_by_session ON messages (session, role);
CREATE INDEX sessions_by_time ON sessions (updated);
INSERT INTO sessions VALUES (1, 'weather', 'Weather?', 'anthropic:claude-opus-5', 1798000000, 1,
    '{"provider": "anthropic", "model": "claude-opus-5", "intent": {"effort": "low"}, "system": "Be brief.",
      "fields": {"max_tokens": 99}}');
INSERT INTO messages (session, role, body) VALUES
    (1, 'user', '{"role": "user", "parts": [
        {"type": "image", "url": "data:image/png;base64,AAAA"}, {"type": "text", "text": "Weather?"}]}'),
    (1, 'assistant', '{"role": "assistant", "parts": [
        {"type": "reasoning", "text": "Ask.", "source": "thinking",
         "native": {"type": "thinking", "thinking": "Ask.", "signature": "c2ln"}},
        {"type": "tool_call", "id": "toolu_1", "name": "get_weather", "raw_arguments": "{}"}],
        "origin": {"provider": "anthropic", "model": "claude-opus-5", "wire": "anthropic"}, "finish": "tool_calls"}'),
    (1, 'tool', '{"role": "tool", "parts": [
        {"type": "tool_result", "call_id": "toolu_1", "name": "get_weather", "text": "Snow"}]}'),
    (1, 'assistant', '{"role": "assistant", "parts": [{"type": "text", "text": "It sn"}],
        "origin": {"provider": "anthropic", "model": "claude-opus-5", "wire": "anthropic"}, "finish": "cancelled"}');
