//! Read-only queries on a refreshed session that most renders do not need.

use std::collections::BTreeMap;

use super::actor::Actor;
use super::actor_builder::ActorBuilder;
use super::aggregate::log;
use super::facts::Session;
use super::state::Cursor;
use super::store::Store;
use super::transcript::Transcript;
use super::usage_timeline;
use crate::base::cache;
use crate::base::span::Millis;
use crate::base::tokens::{Counts, RateKey, UsageByRateKey};
use crate::claude::discover::Role;
use crate::claude::transcript::events::Extent;

pub struct SessionHandle {
    store: Store,
}

/// A response of the session's own that is new or has changed since a cursor.
pub struct UsageChange {
    pub at: Millis,
    pub role: Role,
    pub rate_key: RateKey,
    pub counts: Counts,
    /// Its counts at the cursor, if it existed then.
    pub previous: Option<Counts>,
}

impl SessionHandle {
    pub(super) fn new(store: Store) -> Self {
        Self { store }
    }

    pub fn has_cache(&self) -> bool {
        self.store.has_cache()
    }

    /// The end of the saved log.
    pub fn get_cursor(&self) -> Cursor {
        self.store.state.header.log
    }

    /// `session` with its archived agents listed.
    pub fn list_all_agents(&self, session: &Session) -> Session {
        let mut session = Session { unlisted: 0, unlisted_sum: None, ..session.clone() };
        let builder = ActorBuilder::new(&self.store.state);
        session.agents.extend(self.store.decode_archived().iter().map(|agent| builder.build_actor(agent)));
        session.agents.sort_by_cached_key(Actor::get_launch_order);
        session
    }

    /// Each transcript's own usage from `since` on, with the agent's id, which is empty for main.
    pub fn list_usage_since(&self, since: Millis) -> Vec<(&str, UsageByRateKey)> {
        let get_usage = |transcript: &Transcript| {
            let mut segments = usage_timeline::create_segments(&[since - 1]);
            usage_timeline::add_transcript(&self.store, transcript, &mut segments);
            segments.pop().unwrap_or_default().1
        };
        let transcripts = self.store.iter_with_archived(|archived| archived.newest >= since);
        let recent = transcripts.filter(|transcript| transcript.get_summary().responses.newest >= since);
        recent.map(|transcript| (transcript.get_agent_id(), get_usage(transcript))).collect()
    }

    /// The changes since `cursor`, or all responses without one. It is empty if the log is damaged.
    pub fn list_usage_changes(&self, cursor: Option<Cursor>) -> Vec<UsageChange> {
        let (state, mut changes) = (&self.store.state, Vec::new());
        let Some(range) = self.store.log.read_from(cursor.map_or(0, |cursor| cursor.len)) else { return changes };
        let is_active = |serial| state.transcripts.iter().any(|transcript| transcript.serial == serial);
        for transcript in self.store.iter_with_archived(|_| !range.iter_serials().all(is_active)) {
            let responses = &transcript.get_summary().responses;
            let events = log::compact(self.store.log.iter_events_in(&range, transcript.serial));
            for event in events.into_iter().filter(|event| event.index >= responses.get_copy_count()) {
                let Some(labels) = responses.labels.get(event.response.labels as usize) else { continue };
                changes.push(UsageChange {
                    at: event.response.key.at,
                    role: transcript.get_role(),
                    rate_key: event.response.get_rate_key(labels, &state.header.hosts),
                    counts: event.response.key.counts,
                    previous: event.previous,
                });
            }
        }
        changes
    }

    /// The files of each loaded agent and of main, whose id is empty, in the order in which they were begun.
    pub fn list_extents(&self) -> BTreeMap<String, Vec<Extent>> {
        let state = &self.store.state;
        let mut transcripts: Vec<_> = state.iter_counted().filter(|file| file.get_role() != Role::Calls).collect();
        transcripts.sort_by_key(|transcript| transcript.summary.opened.unwrap_or(Millis::MAX));
        let mut extents = BTreeMap::<_, Vec<_>>::new();
        for transcript in transcripts {
            let (own, agent_id) = (&transcript.summary.own, transcript.get_agent_id());
            extents.entry(agent_id.to_owned()).or_default().push(Extent {
                path: state.get_path(transcript).into(),
                end: transcript.checkpoint.offset,
                after_line: own.last_copied_line,
                repeats: own.repeated_lines.clone(),
                is_main: transcript.get_role() == Role::Main,
                reading: cache::hash(&(state.header.log_id, transcript.serial, agent_id, own.last_copied_line)),
            });
        }
        extents
    }
}
