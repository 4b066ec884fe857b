BEGIN TRANSACTION;
CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, role TEXT NOT NULL, body TEXT NOT NULL);
INSERT INTO "messages" VALUES(1,1,'user','{"role": "user", "parts": [{"type": "text", "text": "First question"}]}');
INSERT INTO "messages" VALUES(2,1,'assistant','{"role": "assistant", "parts": [{"type": "reasoning", "text": "Stored thought", "source": "reasoning_content"}, {"type": "text", "text": "Stored answer"}], "origin": {"provider": "deepseek", "model": "deepseek-flash", "wire": "openai-chat"}, "finish": "stop", "usage": {"input_tokens": 9, "output_tokens": 4}, "timing": {"first_token": 0.005, "thinking": 0.0, "total": 0.005}}');
CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, title TEXT NOT NULL, model TEXT NOT NULL,
        updated REAL NOT NULL, turns INTEGER NOT NULL, setup TEXT NOT NULL);
INSERT INTO "sessions" VALUES(1,'kept','First question','deepseek:deepseek-flash',1.79890943145919489864e+09,1,'{"provider": "deepseek", "address": {"headers": {"x-team": "search"}}, "intent": {"effort": "low"}, "system": "Be brief.", "request": {"sampling": {}, "intent": {}}}');
CREATE INDEX messages_by_session ON messages (session, role);
CREATE INDEX sessions_by_time ON sessions (updated);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',1);
INSERT INTO "sqlite_sequence" VALUES('messages',2);
COMMIT;
PRAGMA user_version = 2;
