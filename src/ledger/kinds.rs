//! The table of what many responses have in common.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::error::Result;
use crate::base::tokens::{Class, Name, RateKey, UsageByRateKey};
use crate::model::UnpricedUsage;

const COLUMNS: &str =
    "purpose, model, requested_model, host, tier, fast, us_only, branch, agent_type, skill, mcp_server";
const VALUES: &str = "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// A response in a conversation.
    #[default]
    Reply,
    Compaction,
    /// A request that is in no transcript.
    Auxiliary,
}

impl Purpose {
    fn get_name(self) -> &'static str {
        match self {
            Self::Reply => "reply",
            Self::Compaction => "compaction",
            Self::Auxiliary => "side",
        }
    }

    /// The part of `usage` that such tokens belong to.
    pub fn select_part(self, usage: &mut UnpricedUsage) -> &mut UsageByRateKey {
        if self == Self::Reply { &mut usage.conversations } else { &mut usage.other }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Kind {
    pub purpose: Purpose,
    pub rate_key: RateKey,
    pub branch: Name,
    pub agent_type: Name,
    pub skill: Name,
    pub mcp_server: Name,
}

/// Reads and adds rows as they are needed.
#[derive(Default)]
pub(super) struct KindTable {
    ids: HashMap<Kind, i64>,
    by_id: HashMap<i64, Kind>,
}

impl KindTable {
    pub fn get_id(&mut self, db: &Connection, kind: &Kind) -> Result<i64> {
        if let Some(&id) = self.ids.get(kind) {
            return Ok(id);
        }
        let RateKey { model, requested, host, class } = &kind.rate_key;
        let values = params![
            kind.purpose.get_name(),
            &**model,
            requested.as_deref().unwrap_or_default(),
            host.as_deref().unwrap_or_default(),
            class.tier,
            class.fast,
            class.us_only,
            &*kind.branch,
            &*kind.agent_type,
            &*kind.skill,
            &*kind.mcp_server,
        ];
        let mut find = db.prepare_cached(&format!("SELECT id FROM kinds WHERE ({COLUMNS}) = ({VALUES})"))?;
        let id = match find.query_row(values, |row| row.get(0)).optional()? {
            Some(id) => id,
            None => db.prepare_cached(&format!("INSERT INTO kinds ({COLUMNS}) VALUES ({VALUES})"))?.insert(values)?,
        };
        self.ids.insert(kind.clone(), id);
        Ok(id)
    }

    pub fn get_kind(&mut self, db: &Connection, id: i64) -> Result<&Kind> {
        Ok(match self.by_id.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(entry) => entry.insert(
                db.prepare_cached(&format!("SELECT {COLUMNS} FROM kinds WHERE id = ?"))?.query_row([id], read_kind)?,
            ),
        })
    }
}

pub(super) fn list_kinds(db: &Connection) -> Result<Vec<(i64, Kind)>> {
    let mut select = db.prepare(&format!("SELECT {COLUMNS}, id FROM kinds ORDER BY id"))?;
    Ok(select.query_map([], |row| Ok((row.get(11)?, read_kind(row)?)))?.collect::<rusqlite::Result<_>>()?)
}

fn read_kind(row: &Row) -> rusqlite::Result<Kind> {
    // Anybody can edit a ledger, so its text is outside text.
    let name =
        |index: usize| Ok::<_, rusqlite::Error>(Name::from(crate::base::text::clean(row.get_ref(index)?.as_str()?)));
    let optional = |name: Name| (!name.is_empty()).then_some(name);
    let class = Class { tier: row.get(4)?, fast: row.get(5)?, us_only: row.get(6)? };
    let purpose = name(0)?;
    Ok(Kind {
        purpose: [Purpose::Reply, Purpose::Compaction]
            .into_iter()
            .find(|known| known.get_name() == purpose)
            .unwrap_or(Purpose::Auxiliary),
        rate_key: RateKey { model: name(1)?, requested: optional(name(2)?), host: optional(name(3)?), class },
        branch: name(7)?,
        agent_type: name(8)?,
        skill: name(9)?,
        mcp_server: name(10)?,
    })
}
