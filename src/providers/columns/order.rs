//! Which columns show, and where: the providers' own, as changed by the config.

use super::{Column, Provider};
use crate::base::problems::Problems;
use crate::base::text;
use crate::config::Config;

/// New columns go before the time columns, which close every row.
const FIRST_CLOSING: &str = "work";

struct Slot {
    column: Column,
    provider: usize,
    shown: bool,
}

/// Each column with the index of its provider. Unless `all_known`, a strange name may be that of a plugin that failed.
pub fn arrange(
    providers: &[Box<dyn Provider>],
    config: &Config,
    all_known: bool,
    problems: &Problems,
) -> Vec<(Column, usize)> {
    let mut slots = Vec::<Slot>::new();
    for (provider, columns) in providers.iter().map(|provider| provider.columns()).enumerate() {
        for (column, shown) in columns {
            match position(&slots, &column.name) {
                Some(taken) if slots[taken].shown && !providers[provider].may_replace() => {
                    let message = format!("a plugin's column is left out: there is a `{}` already", column.name);
                    problems.in_file(config.name(), None, message);
                }
                // It takes over the place and the layout of the column that it replaces.
                Some(taken) => {
                    let old = &slots[taken].column;
                    slots[taken] = Slot { column: Column { gap: column.gap, ..old.clone() }, provider, shown };
                }
                None => {
                    let at = position(&slots, FIRST_CLOSING).filter(|_| provider > 0).unwrap_or(slots.len());
                    slots.insert(at, Slot { column, provider, shown });
                }
            }
        }
    }
    let find = |slots: &[Slot], name: &str| {
        let found = position(slots, name);
        if found.is_none() && all_known {
            let hint = text::suggestion(name, slots.iter().map(|slot| &*slot.column.name));
            let hint = if hint.is_empty() { "; a new one needs a `value` or a `command`" } else { &hint };
            problems.in_file(config.name(), None, format_args!("no column `{name}`{hint}"));
        }
        found
    };
    let mut last_after: Option<(&str, &str)> = None;
    for change in &config.columns {
        let Some(at) = find(&slots, &change.name) else { continue };
        let Slot { column, shown, .. } = &mut slots[at];
        *shown = !change.hidden;
        change.heading.as_ref().inspect(|heading| column.heading.clone_from(&heading.0));
        column.align = change.align.unwrap_or(column.align);
        column.priority = change.priority.unwrap_or(column.priority);
        column.min_width = change.min_width.unwrap_or(column.min_width);
        let Some(mut anchor) = change.after.as_deref().or(change.before.as_deref()) else { continue };
        if let Some(after) = &change.after {
            // Columns that name one neighbour keep the order in which they are listed.
            anchor = last_after.filter(|(named, _)| named == after).map_or(anchor, |(_, placed)| placed);
            last_after = Some((after, &change.name));
        }
        if anchor != change.name && find(&slots, anchor).is_some() {
            let moved: Vec<_> = slots.drain(at..end_of(&slots, at)).collect();
            let to =
                position(&slots, anchor).map_or(at, |to| if change.after.is_some() { end_of(&slots, to) } else { to });
            slots.splice(to..to, moved);
        }
    }
    let mut leader = (true, 0);
    slots.retain(|slot| {
        // A column that was replaced has no use for what was attached to it.
        let follows = !slot.column.attached || leader == (true, slot.provider);
        leader = (slot.shown, slot.provider);
        slot.shown && follows
    });
    slots.into_iter().map(|slot| (slot.column, slot.provider)).collect()
}

fn position(slots: &[Slot], name: &str) -> Option<usize> {
    slots.iter().position(|slot| slot.column.name == name)
}

/// Past the columns that are attached to this one.
fn end_of(slots: &[Slot], at: usize) -> usize {
    at + 1 + slots[at + 1..].iter().take_while(|slot| slot.column.attached).count()
}
