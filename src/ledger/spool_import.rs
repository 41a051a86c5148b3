//! Moves the observations that renders have made into their tables.

use super::connection::execute;
use super::error::Result;
use super::observations::insert_total;
use super::projects;
use super::sessions::{load_hosts, save_hosts};
use super::spool::{Spool, SpooledObservation};
use super::writer::Writer;
use crate::session::Observation;

impl Writer<'_> {
    /// Importing a line again changes nothing. Each line's session is marked as due, so that its figures are derived anew.
    pub fn import_spool(&mut self, spool: &Spool) -> Result<()> {
        for SpooledObservation { session: name, observation } in &spool.lines {
            self.begin()?;
            let session = self.sessions.find_or_insert(self.db, name)?;
            execute(self.db, "UPDATE sessions SET signature = NULL WHERE id = ?", [session])?;
            match observation {
                Observation::Host { after, host } => {
                    let mut hosts = load_hosts(self.db, session)?;
                    hosts.insert_period(*after, host.clone());
                    save_hosts(self.db, session, &hosts)?;
                }
                Observation::Total(total) => insert_total(self.db, session, total)?,
                Observation::WorkingTree { at, tree } => {
                    projects::insert_working_tree(self.db, *at, tree)?;
                    self.are_projects_outdated = true;
                }
            }
        }
        Ok(())
    }
}
