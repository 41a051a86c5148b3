//! Decides whether two readings are one response. The aggregator, the copy detection, the ledger and reports over
//! several ledgers all call this module, so their totals agree.

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};

use crate::base::span::Millis;
use crate::base::tokens::Counts;

const BITS_PER_CALL: u32 = 5;

/// A Bloom filter of a response's tool call ids. The ledger stores these bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallSet(pub u64);

impl CallSet {
    pub fn insert(&mut self, call_id: u64) {
        for index in 0..BITS_PER_CALL {
            self.0 |= 1 << (call_id >> (6 * index) & 63);
        }
    }

    pub fn contains(self, call_id: u64) -> bool {
        let mut extended = self;
        extended.insert(call_id);
        extended == self
    }

    /// A copy can hold only some of its original's calls, so two sets conflict only if neither contains the other.
    fn conflicts_with(self, other: Self) -> bool {
        let shared = self.0 & other.0;
        shared != self.0 && shared != other.0
    }
}

/// Everything that identifies a response. `id` alone does not: relays reuse ids or derive them from the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct ResponseKey {
    /// A hash of `message.id`.
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    /// The time of the first record, or 0 if that is unknown.
    pub at: Millis,
    pub counts: Counts,
    pub calls: CallSet,
    /// Whether a stop reason was seen. Until then `counts` can hold placeholders.
    pub is_final: bool,
    /// Whether the preceding response in its transcript had the same `id`.
    pub has_reused_id: bool,
}

/// What a record is to the responses that precede it in its transcript.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    New,
    /// A further record of the latest response with its id.
    Update,
    /// A repetition of the earlier response with this index.
    Duplicate(u64),
}

impl ResponseKey {
    /// Whether these responses of two different transcripts are one. The relation is symmetric.
    pub fn is_same_response(&self, other: &Self) -> bool {
        let (final_output, other_final_output) = (self.get_final_output(), other.get_final_output());
        let has_conflict = self.calls.conflicts_with(other.calls)
            || final_output.zip(other_final_output).is_some_and(|(own, other)| own != other);
        if self.id != other.id || has_conflict {
            return false;
        }
        let has_reused_id = self.has_reused_id || other.has_reused_id;
        if self.counts.inputs() != other.counts.inputs() {
            // The copy was made while the input counts were still placeholders.
            return self.at == other.at && !has_reused_id && !(self.is_final && other.is_final);
        }
        // Equal input counts are a coincidence if the id is not unique or the counts are missing.
        let needs_evidence = has_reused_id || self.counts.is_zero();
        !needs_evidence
            || self.at == other.at
            || (self.calls.0 != 0 && other.calls.0 != 0)
            || (final_output.is_some() && other_final_output.is_some())
    }

    /// Classifies the record `self` within one transcript. `latest` is the last open response with its id, and `newest`
    /// the transcript's highest response time. `find_earlier` lists the earlier responses that have a lookup hash.
    pub fn classify(
        &self,
        latest: Option<&Self>,
        newest: Millis,
        find_earlier: impl FnOnce(u32) -> Vec<(u64, Self)>,
    ) -> Relation {
        if latest.is_some_and(|latest| !latest.is_final || self.has_inputs_of(latest)) {
            return Relation::Update;
        }
        let is_replayed = self.at <= newest;
        if latest.is_some() && !is_replayed {
            return Relation::New;
        }
        let is_repetition = |earlier: &Self| {
            let is_unique_id = latest.is_none() && !earlier.has_reused_id;
            earlier.id == self.id && (self.has_inputs_of(earlier) || (is_unique_id && is_replayed && !self.is_final))
        };
        let hash = if latest.is_some() { self.hash_inputs() } else { self.hash_id() };
        let earlier = find_earlier(hash as u32).into_iter().find(|(_, earlier)| is_repetition(earlier));
        earlier.map_or(Relation::New, |(index, _)| Relation::Duplicate(index))
    }

    /// Two keys for which [`Self::is_same_response`] holds share at least one of these hashes.
    pub fn get_lookup_hashes(&self) -> impl Iterator<Item = u32> + use<> {
        self.get_wide_hashes().map(|hash| hash as u32)
    }

    /// The lookup hashes with 32 more high bits. Among 100,000 lookup hashes, two are likely to be equal by chance.
    pub fn get_wide_hashes(&self) -> impl Iterator<Item = u64> + use<> {
        (!self.has_reused_id).then(|| self.hash_id()).into_iter().chain([self.hash_inputs()])
    }

    /// A record without `input` tokens repeats only some counts, so its zeros are no difference.
    fn has_inputs_of(&self, other: &Self) -> bool {
        let mut pairs = self.counts.inputs().into_iter().zip(other.counts.inputs());
        pairs.all(|(own, other)| own == other || (own == 0 && self.counts.input == 0))
    }

    fn get_final_output(&self) -> Option<u64> {
        Some(self.counts.output).filter(|&output| self.is_final && output > 0)
    }

    fn hash_id(&self) -> u64 {
        self.id.rotate_right(32)
    }

    fn hash_inputs(&self) -> u64 {
        mix(self.id, self.counts.inputs())
    }
}

/// Responses by lookup hash, each with a value of the caller's.
pub struct ResponseIndex<T> {
    entries: Vec<(T, ResponseKey)>,
    /// The last link for each hash. A link is an index into `entries` and the preceding link with that hash.
    heads: HashMap<u32, u32>,
    links: Vec<(u32, Option<u32>)>,
}

impl<T: Copy> ResponseIndex<T> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), heads: HashMap::new(), links: Vec::new() }
    }

    pub fn insert(&mut self, value: T, key: ResponseKey) {
        for hash in key.get_lookup_hashes() {
            let previous = self.heads.insert(hash, self.links.len() as u32);
            self.links.push((self.entries.len() as u32, previous));
        }
        self.entries.push((value, key));
    }

    /// The entries that have `hash`, last inserted first.
    pub fn find_by_hash(&self, hash: u32) -> impl Iterator<Item = &(T, ResponseKey)> {
        let links = std::iter::successors(self.heads.get(&hash).copied(), |&link| self.links[link as usize].1);
        links.map(|link| &self.entries[self.links[link as usize].0 as usize])
    }

    pub fn contains_same_response(&self, key: &ResponseKey) -> bool {
        key.get_lookup_hashes().any(|hash| self.find_by_hash(hash).any(|(_, known)| known.is_same_response(key)))
    }
}

/// This hash must not change between releases: the ledger holds ids that were made with it.
pub fn mix<const N: usize>(seed: u64, values: [u64; N]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(values.map(u64::to_le_bytes).as_flattened(), seed)
}
