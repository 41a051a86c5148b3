//! Filters that draw numbers.

use std::sync::Arc;

use minijinja::value::Kwargs;
use minijinja::{Environment, Error, Value};

use super::{cells, number};
use crate::base::span::{Millis, Span};
use crate::model::{Groups, Time};
use crate::view::data::{GroupObject, Root};

const BAR_CELLS: usize = 10;
const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn register(environment: &mut Environment, _: &Arc<Root>) {
    environment.add_filter("bar", bar);
    environment.add_filter("sparkline", sparkline);
    environment.add_filter("timeline", timeline);
}

fn bar(percent: &Value, width: Option<Value>, options: Kwargs) -> Result<String, Error> {
    let width = width.or(options.get("width")?).as_ref().and_then(cells).unwrap_or(BAR_CELLS);
    let (full, empty): (Option<&str>, Option<&str>) = (options.get("full")?, options.get("empty")?);
    options.assert_all_used()?;
    let Some(percent) = number(percent) else { return Ok(String::new()) };
    // Only nothing looks empty, and only everything full.
    let (least, most) = (usize::from(percent > 0.0), width.saturating_sub(usize::from(percent < 100.0)));
    let filled = ((percent / 100.0 * width as f64).round() as usize).max(least).min(most);
    Ok(full.unwrap_or("█").repeat(filled) + &empty.unwrap_or("░").repeat(width - filled))
}

fn sparkline(values: &Value) -> String {
    let values: Vec<_> = values.try_iter().into_iter().flatten().filter_map(|value| number(&value)).collect();
    let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let top = LEVELS.len() - 1;
    values.iter().map(|value| LEVELS[(((value - low) / (high - low) * top as f64).round() as usize).min(top)]).collect()
}

/// A cell shows whichever of work and wait took more of the group's time in it.
fn timeline(group: &Value, width: &Value, options: Kwargs) -> Result<String, Error> {
    let glyph = |name, usual| options.get::<Option<&str>>(name).map(|given| given.unwrap_or(usual));
    let (work, wait, outside) = (glyph("work", "█")?, glyph("wait", "░")?, glyph("outside", " ")?);
    options.assert_all_used()?;
    let object = GroupObject::from_value(group)?;
    let (group, width) = (object.group(), cells(width).unwrap_or(BAR_CELLS) as Millis);
    let span =
        |time: Time| Span::new((time.start * 1000.0).round() as Millis, (time.end * 1000.0).round() as Millis + 1);
    let Some((whole, life)) = object.groups.all[Groups::SUM].time.map(span).zip(group.time.map(span)) else {
        return Ok(outside.repeat(width as usize));
    };
    let edge =
        |cell: Millis| whole.start + (i128::from(whole.length()) * i128::from(cell) / i128::from(width)) as Millis;
    let draw = |cell| {
        let Some(cell) = Span::new(edge(cell), edge(cell + 1).max(edge(cell) + 1)).within(life) else { return outside };
        let later = &group.intervals[group.intervals.partition_point(|interval| interval.end <= cell.start)..];
        let worked: Millis = later.iter().map_while(|interval| interval.within(cell)).map(Span::length).sum();
        if 2 * worked + 2 >= cell.length() { work } else { wait }
    };
    Ok((0..width).map(draw).collect())
}
