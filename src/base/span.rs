//! Stretches of time and the set operations on them.

use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch, or a duration in milliseconds.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
/// Every time zone's midnights and changes fall on a multiple of this.
pub const QUARTER: Millis = 15 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

pub fn seconds(millis: Millis) -> f64 {
    millis as f64 / 1000.0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: Millis,
    pub end: Millis,
}

impl Span {
    /// Timestamps can go backwards; a span never does.
    pub fn new(start: Millis, end: Millis) -> Self {
        Self { start, end: end.max(start) }
    }

    pub fn length(self) -> Millis {
        self.end - self.start
    }

    /// The shortest span that holds both.
    pub fn including(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The pieces that are left when it is cut at every multiple of `step`.
    pub fn cut_every(self, step: Millis) -> impl Iterator<Item = Self> {
        let steps = self.start.div_euclid(step)..=self.end.div_euclid(step);
        steps.filter_map(move |number| self.within(Self::new(number * step, (number + 1) * step)))
    }

    pub fn within(self, bounds: Self) -> Option<Self> {
        let (start, end) = (self.start.max(bounds.start), self.end.min(bounds.end));
        (start < end).then_some(Self { start, end })
    }
}

pub fn length(spans: &[Span]) -> Millis {
    spans.iter().map(|span| span.length()).sum()
}

/// Sorted, disjoint and without empty spans.
pub fn union(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| span.length() > 0);
    spans.sort();
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

/// What is left of the spans without `holes`, which must be a [`union`].
pub fn subtract_all(spans: Vec<Span>, holes: &[Span]) -> Vec<Span> {
    if holes.is_empty() { spans } else { spans.into_iter().flat_map(|span| subtract(span, holes)).collect() }
}

/// What is left of `whole` without `holes`, which must be a [`union`].
pub fn subtract(whole: Span, holes: &[Span]) -> Vec<Span> {
    let first = holes.partition_point(|hole| hole.end <= whole.start);
    let mut left = Vec::new();
    let mut start = whole.start;
    for hole in holes[first..].iter().take_while(|hole| hole.start < whole.end) {
        left.push(Span::new(start, hole.start));
        start = hole.end;
    }
    left.push(Span::new(start, whole.end));
    left.retain(|span| span.length() > 0);
    left
}
