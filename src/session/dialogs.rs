//! How long agents stood at permission dialogs.
//!
//! No record states it. But Claude Code does not run the hook while a dialog is open, and its state file then gives the
//! time at which the last one closed. A render records that time for the calls that it may belong to.

use super::actor::DialogClosing;
use super::aggregate::TranscriptSummary;
use super::aggregate::timeline::TimelineEvent;
use super::aggregate::turns::{INSTANT_TOOL_LIMIT, Pending};
use super::state::State;
use super::transcript::Transcript;
use crate::base::span::{self, Millis, SECOND, Span};
use crate::claude::client::{Activity, Client};
use crate::claude::discover::Role;

/// A change of state sooner after a call than this preceded its dialog.
const OPENING_DELAY: Millis = SECOND / 2;
/// While an agent has a call pending, a render records its own time this often.
const HEARTBEAT_INTERVAL: Millis = 2 * SECOND;
const MIN_RENDER_PAUSE: Millis = 7 * SECOND / 2;

pub fn record_client_state(state: &mut State, client: &Client) {
    if !matches!(client.activity, Activity::Busy | Activity::Idle) {
        return;
    }
    let (now, last_render_at) = (state.now, state.header.last_render_at);
    let change = client.since.filter(|&since| since != state.header.last_client_change_at);
    for agent in state.transcripts.iter_mut().filter(|agent| agent.get_role() == Role::Agent && agent.is_on_disk()) {
        let summary = agent.get_summary();
        let pending = get_pending_call(summary);
        if pending.is_some() && !agent.is_dormant(now) && (now - last_render_at).abs() >= HEARTBEAT_INTERVAL {
            state.header.last_render_at = now;
        }
        let Some(at) = change.filter(|&at| pending.is_some() || summary.latest >= Some(at)) else { continue };
        let calls: Vec<_> = iter_approved_calls(summary).chain(pending).collect();
        let Some(&call) = calls.iter().find(|&&call| contains_closing(call, at)) else { continue };
        if find_closing(call, &agent.closings).is_none() {
            agent.closings.retain(|closing| calls.iter().any(|&call| contains_closing(call, closing.at)));
            let follows_pause =
                at - last_render_at > MIN_RENDER_PAUSE && call.start >= last_render_at - HEARTBEAT_INTERVAL;
            agent.closings.push(DialogClosing { at, follows_pause });
            agent.is_dirty = true;
            state.header.last_client_change_at = at;
        }
    }
}

/// The waits that the client has measured while main awaited agents: each gap, with the time waited in it.
pub fn iter_measured_waits(main: &Transcript) -> impl Iterator<Item = (Span, Millis)> {
    main.get_summary().timeline.events.iter().filter_map(|event| match *event {
        TimelineEvent::Delegated { gap, waited } => Some((gap, waited?)),
        _ => None,
    })
}

/// When `agent` stood at dialogs. An approved call that was neither observed nor measured is judged by its length
/// alone, like a call to a tool that takes no time.
pub fn list_agent_dialogs(agent: &Transcript, measured_waits: &[(Span, Millis)]) -> Vec<Span> {
    let find_dialog = |call: Span| {
        if let Some(closing) = find_closing(call, &agent.closings) {
            return Some(Span::new(call.start, closing.at));
        }
        match measured_waits.iter().find(|(gap, _)| call.within(*gap).is_some()) {
            Some((_, waited)) => Some(Span::new(call.start, call.end.min(call.start + waited))),
            None => Some(call).filter(|call| call.length() > INSTANT_TOOL_LIMIT),
        }
    };
    let of_pending_call = get_pending_call(agent.get_summary()).and_then(|call| {
        let closing = find_closing(call, &agent.closings).filter(|closing| closing.follows_pause)?;
        Some(Span::new(call.start, closing.at))
    });
    iter_approved_calls(agent.get_summary()).filter_map(find_dialog).chain(of_pending_call).collect()
}

/// When main only awaited agents that stood at `dialogs`, which must be a union.
pub fn list_main_waits(summary: &TranscriptSummary, dialogs: &[Span]) -> Vec<Span> {
    let mut waits = Vec::new();
    for event in summary.iter_events() {
        let TimelineEvent::Delegated { gap, waited } = event else { continue };
        let later = &dialogs[dialogs.partition_point(|dialog| dialog.end <= gap.start)..];
        let known: Vec<_> = later.iter().map_while(|dialog| dialog.within(gap)).collect();
        // The client's measurement is assigned to the known dialogs first.
        let mut remainder = waited.unwrap_or_else(|| span::length(&known));
        for part in known.iter().copied().chain(span::subtract(gap, &known)) {
            let length = remainder.min(part.length());
            waits.push(Span::new(part.start, part.start + length));
            remainder -= length;
        }
    }
    span::union(waits)
}

fn iter_approved_calls(summary: &TranscriptSummary) -> impl Iterator<Item = Span> {
    summary.timeline.events.iter().filter_map(|event| match event {
        TimelineEvent::Approved(call) => Some(*call),
        _ => None,
    })
}

/// A pending call that may be at a dialog, as a span without an end.
fn get_pending_call(summary: &TranscriptSummary) -> Option<Span> {
    let turns = &summary.own.turns;
    let since =
        turns.get_last_activity().filter(|_| matches!(turns.get_pending(), Pending::Tools | Pending::InstantTools));
    since.map(|since| Span::new(since, Millis::MAX))
}

fn contains_closing(call: Span, at: Millis) -> bool {
    (call.start + OPENING_DELAY..=call.end).contains(&at)
}

fn find_closing(call: Span, closings: &[DialogClosing]) -> Option<&DialogClosing> {
    closings.iter().find(|closing| contains_closing(call, closing.at))
}
