//! Threads for the length of one call.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, Builder};

const MOST_THREADS: usize = 8;
/// Inside another run every core is busy already, so more threads pay only for a job that may outlast it.
const LEAST_WANTED_INSIDE: usize = 32;

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on up to `wanted` threads. Each takes jobs until none is left.
pub fn run(wanted: usize, work: impl Fn() + Sync) {
    if wanted < if IS_INSIDE.get() { LEAST_WANTED_INSIDE } else { 2 } {
        return work();
    }
    let work = || {
        let before = IS_INSIDE.replace(true);
        work();
        IS_INSIDE.set(before);
    };
    let threads = wanted.min(thread::available_parallelism().map_or(1, usize::from)).min(MOST_THREADS);
    // A new thread can start on its parent's core, and would then wait for as long as the parent works.
    let started = thread::scope(|scope| {
        (0..threads).filter(|_| threads > 1 && Builder::new().spawn_scoped(scope, work).is_ok()).count()
    });
    if started == 0 {
        work();
    }
}

/// The results for the items, in their order.
pub fn map<T, R: Send>(wanted: usize, items: impl Iterator<Item = T> + Send, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    if wanted < 2 {
        return items.map(work).collect();
    }
    let (items, results) = (Mutex::new(items.enumerate()), Mutex::new(Vec::new()));
    run(wanted, || {
        let own: Vec<_> = std::iter::from_fn(|| items.lock().ok()?.next()).map(|(at, item)| (at, work(item))).collect();
        results.lock().unwrap_or_else(PoisonError::into_inner).extend(own);
    });
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A value that threads change in the order of their ranges, whichever is ready first.
pub struct InOrder<T> {
    /// Where the next range starts, or `None` once a thread has panicked; and the value.
    shared: Mutex<(Option<u64>, T)>,
    moved_on: Condvar,
}

/// The right to change the value when all ranges before this one have. Dropping it lets the others go on.
pub struct Turn<'a, T> {
    queue: &'a InOrder<T>,
    range: Range<u64>,
    is_taken: bool,
}

impl<T> InOrder<T> {
    pub fn new(start: u64, value: T) -> Self {
        Self { shared: Mutex::new((Some(start), value)), moved_on: Condvar::new() }
    }

    pub fn reserve(&self, range: Range<u64>) -> Turn<'_, T> {
        Turn { queue: self, range, is_taken: false }
    }

    pub fn into_inner(self) -> T {
        self.shared.into_inner().unwrap_or_else(PoisonError::into_inner).1
    }
}

impl<T> Turn<'_, T> {
    /// Returns `None` without a change if an earlier turn was lost to a panic.
    pub fn take<R>(mut self, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        let is_early = |(next, _): &mut (Option<u64>, T)| next.is_some_and(|next| next != self.range.start);
        let mut shared = self.queue.moved_on.wait_while(self.queue.shared.lock().ok()?, is_early).ok()?;
        shared.0?;
        let result = change(&mut shared.1);
        (shared.0, self.is_taken) = (Some(self.range.end), true);
        Some(result)
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        if !self.is_taken {
            self.queue.shared.lock().unwrap_or_else(PoisonError::into_inner).0 = None;
        }
        self.queue.moved_on.notify_all();
    }
}

#[test]
fn a_panic_before_or_in_its_turn_leaves_no_thread_waiting() {
    for is_in_turn in [false, true] {
        let queue = InOrder::new(0, Vec::new());
        let results = thread::scope(|scope| {
            let (first, second, third) = (queue.reserve(0..1), queue.reserve(1..2), queue.reserve(2..3));
            let waiting = scope.spawn(|| third.take(|order| order.push(3)));
            let done = first.take(|order| order.push(1));
            let failed = scope.spawn(move || {
                assert!(is_in_turn, "the thread fails before its turn");
                second.take(|_| panic!("the thread fails in its turn"))
            });
            (done, failed.join().is_err(), waiting.join().unwrap())
        });
        assert_eq!((results, queue.into_inner()), ((Some(()), true, None), vec![1]));
    }
}
