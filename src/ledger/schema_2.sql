-- Schema 2 adds what Claude Code spends on the side, which is in no transcript.

-- The tokens that its exits told of.
CREATE TABLE side_calls (
  at INTEGER NOT NULL,
  session INTEGER NOT NULL REFERENCES sessions,
  kind INTEGER NOT NULL REFERENCES kinds,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cache_write_1h INTEGER NOT NULL,
  web_searches INTEGER NOT NULL
) STRICT;
CREATE INDEX side_calls_by_time ON side_calls (at);
CREATE INDEX side_calls_by_session ON side_calls (session);

-- The dollars that it has counted beyond all tokens, by when the status line saw them appear.
CREATE TABLE gaps (
  quarter INTEGER NOT NULL,
  session INTEGER NOT NULL REFERENCES sessions,
  dollars REAL NOT NULL,
  PRIMARY KEY (quarter, session)
) STRICT, WITHOUT ROWID;
CREATE INDEX gaps_by_session ON gaps (session);

-- The sum of a session's gaps. It is null if that is unknown, as for a fork, whose total includes its original's.
ALTER TABLE sessions ADD COLUMN gap REAL;

-- Every session is read again, for what this release counts in addition.
UPDATE sessions SET signature = NULL;
