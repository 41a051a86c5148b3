//! Keeps the imported roster from counting what the history or a transcript has too.

use foldhash::HashMap;

use crate::base::span::{self, Millis, Span};
use crate::base::tokens::{Class, Counts, Name};
use crate::claude::discover::Role;
use crate::claude::transcript::id_hash;
use crate::ledger::error::Result;
use crate::ledger::kinds::Kind;
use crate::ledger::response_rows::{ObservedResponse, Table};
use crate::ledger::transcripts::{self, HISTORY, ROSTER};
use crate::ledger::work;
use crate::ledger::writer::Writer;
use crate::session::dedup::{ResponseKey, mix};
use crate::session::{Fragment, TranscriptUpdate};

/// Reconciles a session's imported rows with `files`, which have been read from their start.
pub fn drop_superseded_rows(writer: &mut Writer, session: i64, files: &[TranscriptUpdate]) -> Result<()> {
    let rows = transcripts::list_transcripts(writer.db, session)?;
    let history = rows.iter().find(|row| row.source == HISTORY).map(|row| row.id);
    if let Some(history) = history.filter(|_| files.iter().any(|file| file.fragment.role == Role::Main)) {
        drop_explained_work(writer, session, history)?;
    }
    let mut identities = HashMap::<_, Vec<_>>::default();
    for fragment in files.iter().map(|file| &file.fragment).filter(|fragment| fragment.role == Role::Agent) {
        identities.entry(&fragment.actor.id).or_default().push(fragment.get_identity());
    }
    let mut missing = Vec::new();
    for (transcript, agent) in transcripts::list_fragments(writer.db, session, Some(ROSTER))? {
        let at = get_estimate_time(&agent);
        for estimate in list_responses(writer, transcript, Span::new(at, at))? {
            writer.remove_response(&estimate)?;
        }
        if identities.get(&agent.actor.id).into_iter().flatten().any(|file| file.supersedes(&agent.get_identity())) {
            writer.delete_transcript(session, transcript)?;
        } else {
            missing.push((transcript, agent));
        }
    }
    add_estimates(writer, session, history, missing)
}

/// The transcripts state the session's work better, except around responses that none of them has.
fn drop_explained_work(writer: &mut Writer, session: i64, history: i64) -> Result<()> {
    let mut unexplained = Vec::new();
    for span in work::load_transcript_work(writer.db, history)? {
        if !list_responses(writer, history, span)?.is_empty() {
            unexplained.push(span);
        }
    }
    writer.work.replace(writer.db, session, history, &unexplained)
}

/// The roster has only an agent's totals. What the history lacks of them becomes one row for each rate key.
fn add_estimates(
    writer: &mut Writer,
    session: i64,
    history: Option<i64>,
    mut agents: Vec<(i64, Fragment)>,
) -> Result<()> {
    let lives = agents.iter().filter_map(|(_, agent)| agent.actor.life).map(|life| Span::new(life.start, life.end + 1));
    // The owner of a response in the history can only be narrowed down to the agents that ran at its time.
    let (periods, mut in_history) = (span::union(lives.collect()), HashMap::<(usize, Name, Class), Counts>::default());
    for (index, period) in periods.iter().enumerate() {
        let Some(history) = history else { break };
        for response in list_responses(writer, history, Span::new(period.start, period.end - 1))? {
            let rate_key = &writer.kinds.get_kind(writer.db, response.kind)?.rate_key;
            in_history.entry((index, rate_key.model.clone(), rate_key.class)).or_default().add(&response.key.counts);
        }
    }
    // The history has everything up to some time, so it covers the earliest agents first.
    agents.sort_by_key(|(_, agent)| get_estimate_time(agent));
    let session_hash = id_hash(&writer.sessions.get(writer.db, session)?.name);
    for (transcript, agent) in agents {
        let period =
            agent.actor.life.map_or(usize::MAX, |life| periods.partition_point(|period| period.end <= life.start));
        for ((rate_key, total), index) in agent.actor.usage.iter().zip(0..) {
            let covered = in_history.entry((period, rate_key.model.clone(), rate_key.class)).or_default();
            let counts = total.without(covered);
            *covered = covered.without(total);
            if counts.is_zero() {
                continue;
            }
            let agent_type = agent.actor.kind.as_deref().unwrap_or_default().into();
            let kind =
                writer.kinds.get_id(writer.db, &Kind { rate_key: rate_key.clone(), agent_type, ..Kind::default() })?;
            let (id, at) = (mix(session_hash, [id_hash(&agent.actor.id), index]), get_estimate_time(&agent));
            let key = ResponseKey { id, at, counts, is_final: true, ..ResponseKey::default() };
            writer.add_response(ObservedResponse { key, session, transcript, kind, ..ObservedResponse::default() })?;
        }
    }
    Ok(())
}

/// The responses of `transcript` that count, within `span` including its end.
fn list_responses(writer: &Writer, transcript: i64, span: Span) -> Result<Vec<ObservedResponse>> {
    let rows = Table::Originals.list_in_span(writer.db, span)?;
    Ok(rows.into_iter().map(|row| row.observed).filter(|observed| observed.transcript == transcript).collect())
}

fn get_estimate_time(agent: &Fragment) -> Millis {
    agent.actor.last_record_at.unwrap_or(0)
}
