-- Schema 3 separates observations, which are facts about a file or an input, from rows that are derived from them.
-- `sums`, `work_sums`, `side_calls`, `gaps` and the columns `project`, `copied_until` and `gap` of `sessions` are derived.

ALTER TABLE sessions ADD COLUMN directory TEXT;       -- where it was started, or else its name under projects/
ALTER TABLE sessions ADD COLUMN began INTEGER;        -- its first record of its own
ALTER TABLE sessions ADD COLUMN migrated_until INTEGER;  -- its last response when `migrated_gaps` were estimated
ALTER TABLE sessions ADD COLUMN parser_version INTEGER NOT NULL DEFAULT 0;

-- `source` can also be `replaced`: that row holds the responses of earlier versions and of diverged copies of a file.
-- Main's `facts` have its cost states as `exits`, and so have those of its `replaced` row.
-- A workflow's run is the last name in its agents' `folder`.
ALTER TABLE transcripts ADD COLUMN bytes_read INTEGER;
ALTER TABLE transcripts ADD COLUMN fingerprint INTEGER;  -- of the bytes read, to tell whether the file is still whole

-- A response whose counts are all 0 has no recorded usage.
ALTER TABLE responses ADD COLUMN calls INTEGER NOT NULL DEFAULT 0;  -- a Bloom filter of its tool calls' ids
ALTER TABLE responses ADD COLUMN has_reused_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE responses ADD COLUMN tools TEXT;          -- JSON: the name of each tool that it called
ALTER TABLE responses ADD COLUMN failed_tools TEXT;   -- JSON: those whose results were errors
ALTER TABLE responses ADD COLUMN parser_version INTEGER NOT NULL DEFAULT 0;
CREATE INDEX responses_by_request ON responses (id, input + cache_read + cache_write);

-- The other readings of a response that is in several transcripts. If the one in `responses` goes, one of these moves.
CREATE TABLE response_copies (
  at INTEGER NOT NULL,
  id INTEGER NOT NULL,
  twin INTEGER NOT NULL,
  session INTEGER NOT NULL REFERENCES sessions,
  transcript INTEGER NOT NULL REFERENCES transcripts,
  kind INTEGER NOT NULL REFERENCES kinds,
  prompt INTEGER,
  is_final INTEGER NOT NULL,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cache_write_1h INTEGER NOT NULL,
  web_searches INTEGER NOT NULL,
  calls INTEGER NOT NULL,
  has_reused_id INTEGER NOT NULL,
  tools TEXT,
  failed_tools TEXT,
  parser_version INTEGER NOT NULL,
  original_session INTEGER NOT NULL REFERENCES sessions,
  PRIMARY KEY (at, id, twin)
) STRICT, WITHOUT ROWID;
CREATE INDEX response_copies_by_request ON response_copies (id, input + cache_read + cache_write);
CREATE INDEX response_copies_by_session ON response_copies (session, original_session);
CREATE INDEX response_copies_by_original ON response_copies (original_session, session);

ALTER TABLE sums ADD COLUMN unmetered INTEGER NOT NULL DEFAULT 0;  -- the part of `responses` without usage
CREATE INDEX sums_by_session ON sums (session, quarter);

-- The client's total in a hook's input: each process's first, and its last in each quarter.
CREATE TABLE client_totals (
  session INTEGER NOT NULL REFERENCES sessions,
  pid INTEGER NOT NULL,               -- 0 if unknown
  process_start INTEGER NOT NULL,
  at INTEGER NOT NULL,
  dollars REAL NOT NULL,
  carried_dollars REAL NOT NULL,      -- the part that belongs to earlier sessions
  is_list_priced INTEGER NOT NULL,
  PRIMARY KEY (session, pid, process_start, at, dollars)
) STRICT, WITHOUT ROWID;

-- The repository of a git working tree, each time that a session's directory was seen in one.
CREATE TABLE working_trees (
  root TEXT NOT NULL,
  at INTEGER NOT NULL,
  repository TEXT NOT NULL,
  PRIMARY KEY (root, at)
) STRICT, WITHOUT ROWID;

-- A rate limit as a hook's input stated it, dated by the session's latest response. Windows that are open at once with
-- different `resets_at` belong to different accounts.
CREATE TABLE limit_readings (
  at INTEGER NOT NULL,
  session INTEGER NOT NULL REFERENCES sessions,
  name TEXT NOT NULL,                 -- its key in `rate_limits`
  percent REAL NOT NULL,
  resets_at INTEGER,
  PRIMARY KEY (at, session, name)
) STRICT, WITHOUT ROWID;

-- Time within a turn that was observed not to be work.
CREATE TABLE pauses (
  session INTEGER NOT NULL REFERENCES sessions,
  start INTEGER NOT NULL,
  cause TEXT NOT NULL,                -- dialog, or suspend for a gap in renders
  agent TEXT NOT NULL,                -- empty for main, and for a suspend
  end INTEGER NOT NULL,
  PRIMARY KEY (session, start, cause, agent)
) STRICT, WITHOUT ROWID;

-- What schema 2 had derived. It stands in for the totals behind it until those are observed again.
CREATE TABLE migrated_side_calls AS SELECT * FROM side_calls;
CREATE TABLE migrated_gaps AS SELECT * FROM gaps;
CREATE INDEX migrated_side_calls_by_session ON migrated_side_calls (session);
CREATE INDEX migrated_gaps_by_session ON migrated_gaps (session);

-- The estimate counts only if this kind is priced at list prices. Without one it always does.
ALTER TABLE gaps ADD COLUMN kind INTEGER REFERENCES kinds;

CREATE VIEW tool_calls AS
SELECT datetime(nullif(at, 0) / 1000, 'unixepoch') AS utc, sessions.name AS session, project,
  nullif(agent, '') AS agent, calls.value AS tool, count(*) AS calls,
  (SELECT count(*) FROM json_each(failed_tools) AS failed WHERE failed.value = calls.value) AS failures
FROM responses, json_each(tools) AS calls
JOIN sessions ON sessions.id = responses.session
JOIN transcripts ON transcripts.id = transcript
GROUP BY at, responses.id, twin, calls.value;

-- Every session is read again.
UPDATE sessions SET (directory, migrated_until, signature, log_generation, log_length) = (project, newest, NULL, NULL, NULL);
INSERT INTO moments SELECT 'first swept', min(synced) FROM sessions HAVING min(synced) IS NOT NULL;
INSERT INTO moments SELECT 'swept', max(synced) FROM sessions HAVING max(synced) IS NOT NULL;
INSERT INTO moments SELECT 'imported', 0 WHERE EXISTS (SELECT 1 FROM transcripts WHERE source IN ('roster', 'history'));
