//! Reads several ledgers as one: a response or a span of work that more than one has counts once.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use crate::ledger::queries::{SessionInfo, UsageRow};
use crate::ledger::work::{WorkShares, divide_work};
use crate::ledger::{self, Ledger};
use crate::session::dedup::ResponseIndex;

/// An error in the ledger with this index.
pub struct LedgerError {
    pub index: usize,
    pub error: ledger::Error,
}

pub struct Ledgers<'a> {
    /// Each has the name of its account. The user's own comes first.
    pub accounts: Vec<(&'a str, &'a Ledger)>,
}

impl Ledgers<'_> {
    pub fn query<T>(&self, index: usize, query: impl FnOnce(&Ledger) -> ledger::Result<T>) -> Result<T, LedgerError> {
        query(self.accounts[index].1).map_err(|error| LedgerError { index, error })
    }

    pub fn query_each<T>(&self, query: impl Fn(&Ledger) -> ledger::Result<T>) -> Result<Vec<T>, LedgerError> {
        (0..self.accounts.len()).map(|index| self.query(index, &query)).collect()
    }

    /// Visits the usage of all responses, each with the index of the first ledger that has it. Single responses are
    /// compared only in the quarters that ledgers share.
    pub fn visit_responses(
        &self,
        quarters: &RangeInclusive<i64>,
        visit: &mut dyn FnMut(usize, UsageRow),
    ) -> Result<(), LedgerError> {
        let shared = self.find_shared_quarters(quarters, Ledger::list_response_quarters)?;
        for index in 0..self.accounts.len() {
            let mut visit_unshared = |row: UsageRow| {
                if !shared.contains_key(&row.quarter) {
                    visit(index, row);
                }
            };
            self.query(index, |ledger| ledger.visit_response_sums(quarters, &mut visit_unshared))?;
        }
        for (quarter, indexes) in shared {
            let mut counted = ResponseIndex::new();
            for index in indexes {
                let mut responses = self.query(index, |ledger| ledger.list_responses(quarter))?;
                responses.retain(|(key, _)| !counted.contains_same_response(key));
                for (key, row) in responses {
                    counted.insert((), key);
                    visit(index, row);
                }
            }
        }
        Ok(())
    }

    /// Visits the work of each ledger, quarter and session. `sessions` has each ledger's sessions by id.
    pub fn visit_work(
        &self,
        quarters: &RangeInclusive<i64>,
        sessions: &[HashMap<i64, SessionInfo>],
        visit: &mut dyn FnMut(usize, i64, i64, WorkShares),
    ) -> Result<(), LedgerError> {
        let shared = self.find_shared_quarters(quarters, Ledger::list_work_quarters)?;
        for index in 0..self.accounts.len() {
            let mut visit_unshared = |quarter, session, shares| {
                if !shared.contains_key(&quarter) {
                    visit(index, quarter, session, shares);
                }
            };
            self.query(index, |ledger| ledger.visit_work_sums(quarters, &mut visit_unshared))?;
        }
        for (quarter, indexes) in shared {
            let mut work = Vec::new();
            for index in indexes {
                for (id, spans) in self.query(index, |ledger| ledger.list_work(quarter))? {
                    work.extend(sessions[index].get(&id).map(|session| (index, &session.row, spans)));
                }
            }
            let shares = divide_work(work.iter().map(|(_, session, spans)| (*session, &spans[..])).collect());
            work.iter()
                .zip(shares)
                .for_each(|((index, session, _), shares)| visit(*index, quarter, session.id, shares));
        }
        Ok(())
    }

    /// The quarters that `list` gives for more than one ledger, each with the indexes of those.
    fn find_shared_quarters(
        &self,
        quarters: &RangeInclusive<i64>,
        list: fn(&Ledger) -> ledger::Result<Vec<i64>>,
    ) -> Result<BTreeMap<i64, Vec<usize>>, LedgerError> {
        let mut shared = BTreeMap::<_, Vec<_>>::new();
        if self.accounts.len() > 1 {
            for (index, listed) in self.query_each(list)?.into_iter().enumerate() {
                listed
                    .into_iter()
                    .filter(|quarter| quarters.contains(quarter))
                    .for_each(|quarter| shared.entry(quarter).or_default().push(index));
            }
        }
        shared.retain(|_, indexes| indexes.len() > 1);
        Ok(shared)
    }
}
