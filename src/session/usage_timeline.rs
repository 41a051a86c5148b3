//! Divides a session's usage at the times of the client's totals.

use super::aggregate::log;
use super::store::Store;
use super::transcript::Transcript;
use crate::base::span::Millis;
use crate::base::tokens::UsageByRateKey;

/// Each segment holds the responses after the preceding boundary, up to and including its own. The last boundary is
/// `Millis::MAX`.
pub type UsageTimeline = Vec<(Millis, UsageByRateKey)>;

/// `boundaries` are sorted, and `total` is the usage of all transcripts.
///
/// Only a boundary that precedes a closed response requires the log. Those segments are memoized, so a live session,
/// whose latest total follows its latest response, does not read the log on each refresh.
pub fn build_timeline(store: &mut Store, boundaries: &[Millis], total: UsageByRateKey) -> UsageTimeline {
    let state = &store.state;
    let closed = state.iter_counted().map(|transcript| transcript.get_summary().responses.newest_closed);
    let restored = state.restored.iter().filter_map(|fragment| fragment.actor.last_record_at);
    let newest_closed = closed.chain(restored).chain(state.archived_totals.as_ref().map(|all| all.newest)).max();
    let (early, late) = boundaries.split_at(boundaries.partition_point(|&boundary| Some(boundary) < newest_closed));
    if !state.details.usage_segments.iter().map(|(boundary, _)| boundary).eq(early) {
        let mut segments = divide_usage(store, early);
        segments.pop();
        store.state.details.usage_segments = segments;
    }
    let state = &store.state;
    let mut late_segments = create_segments(late);
    for responses in state.iter_counted().map(|transcript| &transcript.get_summary().responses) {
        for response in responses.iter_own_open().filter(|open| late.first().is_some_and(|&first| open.key.at > first))
        {
            responses.add_to(find_segment(&mut late_segments, response.key.at), response, &state.header.hosts);
        }
    }
    // The first late segment is whatever the others leave.
    let mut remainder = total;
    for (rate_key, totals) in
        state.details.usage_segments.iter().chain(&late_segments).flat_map(|(_, all)| all.entries())
    {
        remainder.subtract(rate_key, *totals);
    }
    late_segments[0].1 = remainder;
    [state.details.usage_segments.clone(), late_segments].concat()
}

/// The timeline for `boundaries`, computed from the log.
pub fn divide_usage(store: &Store, boundaries: &[Millis]) -> UsageTimeline {
    let mut segments = create_segments(boundaries);
    if boundaries.is_empty() {
        return segments;
    }
    for transcript in store.iter_with_archived(|_| true) {
        add_transcript(store, transcript, &mut segments);
    }
    for fragment in store.state.iter_restored() {
        if fragment.dated_usage.is_empty() {
            find_segment(&mut segments, fragment.actor.last_record_at.unwrap_or(0)).merge(&fragment.actor.usage);
        }
        fragment.dated_usage.iter().for_each(|(at, usage)| find_segment(&mut segments, *at).merge(usage));
    }
    segments
}

/// Adds the own responses of `transcript` to `segments`.
///
/// The segment of its newest response gets what the others leave, so one that spans no boundary needs no log.
pub fn add_transcript(store: &Store, transcript: &Transcript, segments: &mut UsageTimeline) {
    let (responses, hosts) = (&transcript.get_summary().responses, &store.state.header.hosts);
    let mut remainder = responses.get_own_usage(hosts);
    let last_index = find_index(segments, responses.newest);
    let (earlier, later) = segments.split_at_mut(last_index);
    if let Some(&(boundary, _)) = earlier.last()
        && responses.oldest.is_some_and(|oldest| oldest <= boundary)
    {
        let events = store.log.iter_events(transcript.serial);
        let own = events.filter(|event| event.response.key.at <= boundary && event.index >= responses.get_copy_count());
        let mut divided = UsageByRateKey::default();
        for event in log::compact(own) {
            responses.add_to(find_segment(earlier, event.response.key.at), &event.response, hosts);
            responses.add_to(&mut divided, &event.response, hosts);
        }
        divided.entries().iter().for_each(|(rate_key, totals)| remainder.subtract(rate_key, *totals));
    }
    later[0].1.merge(&remainder);
}

pub fn create_segments(boundaries: &[Millis]) -> UsageTimeline {
    boundaries.iter().chain(&[Millis::MAX]).map(|&boundary| (boundary, UsageByRateKey::default())).collect()
}

pub fn find_segment(segments: &mut [(Millis, UsageByRateKey)], at: Millis) -> &mut UsageByRateKey {
    &mut segments[find_index(segments, at)].1
}

fn find_index(segments: &[(Millis, UsageByRateKey)], at: Millis) -> usize {
    segments.partition_point(|(boundary, _)| *boundary < at)
}
