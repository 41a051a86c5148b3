//! Measures and pads cells. What is in them, and in which order, is the template's business.

use std::sync::Arc;

use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Environment, Error, Value};
use serde::Deserialize;

use super::{cells, plain, style};
use crate::base::text::{self, Align};
use crate::providers::columns::Column;
use crate::view::data::Root;

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let root = root.clone();
    environment.add_filter("table", move |rows: &Value, columns: Option<Value>, options: Kwargs| {
        table(rows, columns, &options, &root)
    });
    environment.add_function("cells", |values: Rest<Value>| row(&values));
}

/// One line of a table's text: the values, and the items of those that are lists, between tabs.
fn row(values: &[Value]) -> Result<String, Error> {
    let mut line = String::new();
    let mut push = |cell: &Value| {
        line.extend(plain(cell).chars().map(|c| if matches!(c, '\t' | '\n' | '\r') { ' ' } else { c }));
        line.push('\t');
    };
    for value in values {
        match value.kind() {
            ValueKind::Seq | ValueKind::Iterable => value.try_iter()?.for_each(|item| push(&item)),
            _ => push(value),
        }
    }
    line.pop();
    Ok(line)
}

/// Empty if the column that it `needs` does not fit, so that a template can try another layout.
fn table(rows: &Value, columns: Option<Value>, options: &Kwargs, root: &Root) -> Result<String, Error> {
    let text = match rows.as_str() {
        Some(text) => text.to_owned(),
        None => rows.try_iter()?.map(|cells| row(&[cells])).collect::<Result<Vec<_>, _>>()?.join("\n"),
    };
    let prefix = options.get::<Option<&str>>("prefix")?.unwrap_or_default();
    let width = options.get::<Option<Value>>("width")?.as_ref().map_or(root.terminal.width, cells);
    let styles = options.get::<Option<Value>>("styles")?;
    let needs = options.get::<Option<&str>>("needs")?;
    let mut columns = columns.or(options.get("columns")?).map_or(Ok(Vec::new()), Vec::<Column>::deserialize)?;
    options.assert_all_used()?;
    let measure = |line| str::split(line, '\t').map(|cell| (cell, text::width(cell))).collect();
    let rows: Vec<Vec<_>> = text.lines().filter(|line| !line.trim_matches(' ').is_empty()).map(measure).collect();
    let count = rows.iter().map(Vec::len).max().unwrap_or(0).max(columns.len());
    columns.resize(count, Column { align: Align::Left, ..Column::default() });
    let widest = |(at, column): (usize, &Column)| {
        rows.iter().filter_map(|row| row.get(at)).fold(column.min_width.into(), |widest, cell| cell.1.max(widest))
    };
    let mut widths: Vec<_> = columns.iter().enumerate().map(widest).map(Some).collect();
    if let Some(width) = width {
        narrow(&mut widths, &columns, width.saturating_sub(text::width(prefix)));
    }
    if columns.iter().zip(&widths).any(|(column, width)| width.is_none() && needs == Some(&column.name)) {
        return Ok(String::new());
    }
    let opening = |column: &Column| {
        let named = styles.as_ref().map_or(Ok(Value::UNDEFINED), |styles| styles.get_attr(&column.name))?;
        style::opening(&named, root)
    };
    let styles = columns.iter().map(opening).collect::<Result<Vec<_>, _>>()?;
    let mut out = String::with_capacity(2 * text.len());
    for row in &rows {
        let start = out.len();
        out.push_str(prefix);
        for (((&(cell, used), column), width), style) in row.iter().zip(&columns).zip(&widths).zip(&styles) {
            let Some(width) = *width else { continue };
            let cell = if used > width { text::truncate(cell, width) } else { cell.into() };
            let used = if used > width { text::width(&cell) } else { used };
            text::pad_into(&mut out, &style::paint(&cell, style), used, width, column.align);
            out.extend(std::iter::repeat_n(' ', column.gap.into()));
        }
        out.truncate(start + out[start..].trim_end_matches(' ').len());
        out.push('\n');
    }
    Ok(out)
}

/// Drops columns, by setting their width to `None`, until the rest fit with the shrinking ones cut
/// as far as they may be; then cuts those only as far as is needed.
fn narrow(widths: &mut [Option<usize>], columns: &[Column], room: usize) {
    let total = |widths: &[Option<usize>]| {
        let kept =
            || widths.iter().zip(columns).filter_map(|(width, column)| Some(((*width)?, usize::from(column.gap))));
        kept().map(|(width, gap)| width + gap).sum::<usize>() - kept().next_back().map_or(0, |(_, gap)| gap)
    };
    let slack = |width: Option<usize>, column: &Column| {
        width.zip(column.shrink).map_or(0, |(width, least)| width.saturating_sub(least.into()))
    };
    let all_slack: usize = widths.iter().zip(columns).map(|(width, column)| slack(*width, column)).sum();
    let mut droppable: Vec<_> =
        (0..columns.len()).rev().filter(|&at| columns[at].shrink.is_none() && !columns[at].attached).collect();
    droppable.sort_by_key(|&at| columns[at].priority);
    // The most important column stays, unless a shrinking one does.
    if columns.iter().all(|column| column.shrink.is_none()) {
        droppable.pop();
    }
    for at in droppable {
        if total(widths) > room + all_slack {
            let attached = columns[at + 1..].iter().take_while(|column| column.attached).count();
            widths[at..=at + attached].fill(None);
        }
    }
    for (at, column) in columns.iter().enumerate() {
        let cut = total(widths).saturating_sub(room).min(slack(widths[at], column));
        widths[at] = widths[at].map(|width| width - cut);
    }
}
