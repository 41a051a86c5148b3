//! The account's limits: the freshest reading of any session, and when each will be full.

use serde::{Deserialize, Serialize};

use crate::base::span::{self, DAY, MINUTE, Millis};
use crate::claude::Hook;

/// Each limit's key in the input, and how far back its pace is taken.
const KINDS: [(&str, Millis); 3] = [("five_hour", 30 * MINUTE), ("seven_day", DAY), ("spend_limit", DAY)];
/// One window's end wavers by less than this from reading to reading.
const SAME_WINDOW_SECONDS: f64 = 600.0;
/// Readings are rounded, so a smaller rise or a shorter time says little about the pace.
const SMALLEST_RISE: f64 = 2.0;
const SHORTEST_PACE: Millis = 3 * MINUTE;
const READINGS_PER_PACE: Millis = 100;

/// What all sessions have seen, in the order of [`KINDS`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readings([Window; 3]);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Window {
    resets_at: Option<f64>,
    /// Each percentage, with when it was first seen.
    readings: Vec<(Millis, f64)>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Limit {
    pub percent: f64,
    pub resets_at: Option<f64>,
    pub full_at: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Limits {
    pub five_hour: Option<Limit>,
    pub seven_day: Option<Limit>,
    pub spend: Option<Limit>,
}

impl Readings {
    /// Adds the input's readings. They came with the session's response at `answered`.
    pub fn add(&mut self, hook: &Hook, answered: Millis, now: Millis) {
        for (window, (key, lookback)) in self.0.iter_mut().zip(KINDS) {
            let input = &hook.value["rate_limits"][key];
            if let Some(percent) = input["used_percentage"].as_f64() {
                window.add(percent, input["resets_at"].as_f64(), answered, now, lookback);
            }
        }
    }

    pub fn limits(&self, now: Millis) -> Limits {
        let [five_hour, seven_day, spend] = [0, 1, 2].map(|kind| self.0[kind].limit(now, KINDS[kind].1));
        Limits { five_hour, seven_day, spend }
    }
}

impl Window {
    fn add(&mut self, percent: f64, resets_at: Option<f64>, answered: Millis, now: Millis, lookback: Millis) {
        let later_by = resets_at.zip(self.resets_at).map_or(0.0, |(new, known)| new - known);
        if let Some(&(seen, known)) = self.readings.last().filter(|_| self.limit(now, lookback).is_some()) {
            // Use only rises within a window, unless a later response says that it was reset.
            let goes_back = later_by < -SAME_WINDOW_SECONDS || (later_by <= SAME_WINDOW_SECONDS && percent < known);
            if goes_back && answered <= seen + MINUTE {
                return;
            }
            if goes_back || later_by > SAME_WINDOW_SECONDS {
                self.readings.clear();
            } else if percent == known {
                return;
            }
        } else {
            self.readings.clear();
        }
        self.readings.retain(|&(at, _)| (now - lookback..=now).contains(&at));
        if matches!(self.readings[..], [.., (before, _), _] if now - before < lookback / READINGS_PER_PACE) {
            self.readings.pop();
        }
        self.readings.push((now, percent));
        self.resets_at = resets_at;
    }

    fn limit(&self, now: Millis, lookback: Millis) -> Option<Limit> {
        let &(seen, percent) = self.readings.last()?;
        if self.resets_at.map_or(now - seen > lookback, |end| end <= span::seconds(now)) {
            return None;
        }
        let forecast = || {
            let &(since, before) = self.readings.iter().find(|(at, _)| now - at <= lookback)?;
            let (rise, time) = (percent - before, now - since);
            (rise >= SMALLEST_RISE && time >= SHORTEST_PACE)
                .then(|| span::seconds(now) + (100.0 - percent) * span::seconds(time) / rise)
        };
        let full_at = if percent >= 100.0 { Some(span::seconds(seen)) } else { forecast() };
        let full_at = full_at.filter(|&full| self.resets_at.is_none_or(|end| full < end));
        Some(Limit { percent, resets_at: self.resets_at, full_at })
    }
}
