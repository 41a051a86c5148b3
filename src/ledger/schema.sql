-- Schema 1. Times are milliseconds since 1970, and a quarter is such a time divided by 900,000.

CREATE TABLE sessions (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,  -- Claude Code's session id
  title TEXT,
  project TEXT,
  born INTEGER,               -- a response belongs to the oldest session that has it
  hosts TEXT,                 -- JSON: which provider served it when
  copied_until INTEGER,       -- its last response that an older session owns
  newest INTEGER,             -- its last response of its own
  synced INTEGER,             -- this and the rest say what has been read of it
  signature INTEGER,
  log_generation INTEGER,
  log_length INTEGER
) STRICT;
CREATE INDEX sessions_by_sync ON sessions (synced) WHERE log_generation IS NOT NULL;

-- One row for each file that was read. An agent can have several.
CREATE TABLE transcripts (
  id INTEGER PRIMARY KEY,
  session INTEGER NOT NULL REFERENCES sessions,
  source TEXT NOT NULL,       -- main, agent or calls; roster or history for what release 0.1 stored
  agent TEXT NOT NULL,
  opened INTEGER NOT NULL,    -- its first timestamp, or 0
  folder TEXT,
  bytes INTEGER,
  facts TEXT,                 -- JSON: the agent's description, state and totals
  digest INTEGER,             -- this and the rest spare writing what has not changed
  work_start INTEGER,
  work_end INTEGER,
  settled_digest INTEGER,
  UNIQUE (session, source, agent, opened)
) STRICT;

-- What many responses have in common. A name that is not known is empty.
CREATE TABLE kinds (
  id INTEGER PRIMARY KEY,
  purpose TEXT NOT NULL,      -- reply, compaction or side
  model TEXT NOT NULL,
  requested_model TEXT NOT NULL,
  host TEXT NOT NULL,
  tier INTEGER NOT NULL,
  fast INTEGER NOT NULL,
  us_only INTEGER NOT NULL,
  branch TEXT NOT NULL,
  agent_type TEXT NOT NULL,
  skill TEXT NOT NULL,
  mcp_server TEXT NOT NULL,
  UNIQUE (purpose, model, requested_model, host, tier, fast, us_only, branch, agent_type, skill, mcp_server)
) STRICT;

CREATE TABLE responses (
  at INTEGER NOT NULL,        -- 0 if its records have no time
  id INTEGER NOT NULL,        -- a hash of the message's id
  twin INTEGER NOT NULL,      -- tells apart responses that a relay gave one id at one moment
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
  PRIMARY KEY (at, id, twin)
) STRICT, WITHOUT ROWID;

-- Spans of work, cut at every quarter hour.
CREATE TABLE work (
  start INTEGER NOT NULL,
  transcript INTEGER NOT NULL REFERENCES transcripts,
  session INTEGER NOT NULL REFERENCES sessions,
  end INTEGER NOT NULL,
  PRIMARY KEY (start, transcript)
) STRICT, WITHOUT ROWID;

-- The two tables of sums change in the same transaction as the rows that they add up.
CREATE TABLE sums (
  quarter INTEGER NOT NULL,
  session INTEGER NOT NULL REFERENCES sessions,
  kind INTEGER NOT NULL REFERENCES kinds,
  responses INTEGER NOT NULL,
  input INTEGER NOT NULL,
  output INTEGER NOT NULL,
  cache_read INTEGER NOT NULL,
  cache_write INTEGER NOT NULL,
  cache_write_1h INTEGER NOT NULL,
  web_searches INTEGER NOT NULL,
  PRIMARY KEY (quarter, session, kind)
) STRICT, WITHOUT ROWID;

CREATE TABLE work_sums (
  quarter INTEGER NOT NULL,
  session INTEGER NOT NULL REFERENCES sessions,
  own INTEGER NOT NULL,
  in_project INTEGER NOT NULL,  -- the part in which no older session of its project worked
  overall INTEGER NOT NULL,     -- the part in which no older session worked
  PRIMARY KEY (quarter, session)
) STRICT, WITHOUT ROWID;

-- Times from which something may be missing, because a file was damaged. A null start is "ever".
CREATE TABLE doubts (start INTEGER, end INTEGER NOT NULL, cause TEXT NOT NULL, UNIQUE (start, end, cause)) STRICT;

CREATE TABLE moments (name TEXT PRIMARY KEY, at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE VIEW response_details AS
SELECT datetime(nullif(at, 0) / 1000, 'unixepoch') AS utc, sessions.name AS session, project,
  nullif(branch, '') AS branch, nullif(agent, '') AS agent, nullif(agent_type, '') AS agent_type, purpose, model,
  nullif(requested_model, '') AS requested_model, nullif(host, '') AS host, nullif(skill, '') AS skill,
  nullif(mcp_server, '') AS mcp_server, prompt, input, output, cache_read, cache_write, cache_write_1h, web_searches
FROM responses
JOIN sessions ON sessions.id = responses.session
JOIN transcripts ON transcripts.id = transcript
JOIN kinds ON kinds.id = kind;

CREATE VIEW agent_details AS
SELECT sessions.name AS session, project, agent, max(facts ->> 'description') AS description,
  max(facts ->> 'type') AS type, max(facts ->> 'parent') AS parent,
  datetime(min(facts ->> '$.life.start') / 1000, 'unixepoch') AS started_utc,
  datetime(max(facts ->> '$.life.end') / 1000, 'unixepoch') AS ended_utc, sum(facts ->> 'tool_count') AS tool_calls
FROM transcripts
JOIN sessions ON sessions.id = transcripts.session
WHERE source IN ('agent', 'roster')
GROUP BY transcripts.session, agent;

CREATE VIEW daily_tokens AS
SELECT date(nullif(quarter, 0) * 900, 'unixepoch', 'localtime') AS day, model, sum(responses) AS responses,
  sum(input) AS input, sum(output) AS output, sum(cache_read) AS cache_read, sum(cache_write) AS cache_write
FROM sums
JOIN kinds ON kinds.id = kind
GROUP BY day, model;

CREATE VIEW daily_work AS
SELECT date(quarter * 900, 'unixepoch', 'localtime') AS day, sum(overall) / 1000.0 AS seconds
FROM work_sums
GROUP BY day;
