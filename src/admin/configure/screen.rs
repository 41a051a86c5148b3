//! Draws the editor.

use ansi_to_tui::IntoText;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, Borders, List, ListState, Padding, Paragraph, Wrap};

use super::editor::Editor;
use super::menu::Menu;
use crate::app::stage::Stage;
use crate::base::text;

const SMALL: (u16, u16) = (80, 24);
const KEYS: [&[(&str, &str)]; 2] = [
    &[
        ("←↑↓→", "select"),
        ("< > [ ]", "move"),
        ("a", "add"),
        ("x", "remove"),
        ("u", "undo"),
        ("s", "save"),
        ("i", "install"),
        ("q", "quit"),
    ],
    &[
        ("p", "preset"),
        ("t", "theme"),
        ("y", "style"),
        ("v", "agents"),
        ("c", "columns"),
        ("$", "prices"),
        ("d", "sample or yours"),
    ],
];
const MENU_KEYS: [&[(&str, &str)]; 1] = [&[("type", "search"), ("↑↓", "select"), ("Enter", "choose"), ("Esc", "back")]];
/// The lines that the editor keeps for itself, however large the previews are.
const LEAST_EDITOR: u16 = 5;

pub fn draw(frame: &mut Frame, editor: &Editor, stage: &Stage) {
    let area = frame.area();
    let mut sizes = vec![(area.width, area.height), SMALL];
    sizes.dedup();
    let previews: Vec<_> = sizes.into_iter().map(|size| preview(editor, stage, size)).collect();
    let heights = previews.iter().map(|(_, lines)| Constraint::Max(lines + 1));
    let [top, middle, message, keys] = Layout::vertical([
        Constraint::Max(previews.iter().map(|(_, lines)| lines + 1).sum()),
        Constraint::Min(LEAST_EDITOR),
        Constraint::Length(1),
        Constraint::Length(2),
    ])
    .areas(area);
    for ((preview, _), place) in previews.iter().zip(Layout::vertical(heights).split(top).iter()) {
        frame.render_widget(preview, *place);
    }
    match &editor.menu {
        Some(menu) => draw_menu(frame, menu, middle),
        None => frame.render_widget(lines(editor, stage), middle),
    }
    let note = if editor.message.is_empty() {
        stage.drawn.data.problems.messages().join("; ")
    } else {
        text::clean(&editor.message)
    };
    frame.render_widget(Line::from(note).yellow(), message);
    let hint = |&(key, meaning): &(&'static str, &str)| [key.bold(), format!(" {meaning}  ").into()];
    let rows = if editor.menu.is_some() { &MENU_KEYS[..] } else { &KEYS };
    frame.render_widget(Text::from_iter(rows.iter().map(|row| Line::from_iter(row.iter().flat_map(hint)))), keys);
}

fn section(title: String) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!(" {title} "))
        .padding(Padding::left(2))
}

/// The status line in a terminal of this size, and how many lines it has.
fn preview(editor: &Editor, stage: &Stage, (columns, lines): (u16, u16)) -> (Paragraph<'static>, u16) {
    let mut sized = stage.setup.clone();
    (sized.env.columns, sized.env.lines) = (Some(columns.into()), Some(lines.into()));
    let picture = text::unlinked(&stage.draw(None, sized.terminal())).into_text().unwrap_or_default();
    let (height, whose) =
        (picture.height() as u16, if editor.shows_sample { "A sample" } else { "Your newest session" });
    (Paragraph::new(picture).block(section(format!("{whose} at {columns}x{lines}"))), height)
}

fn lines(editor: &Editor, stage: &Stage) -> Paragraph<'static> {
    let line = |(row, names): (usize, &Vec<String>)| {
        let chip = |(column, name): (usize, &String)| {
            let chip = Span::from(format!(" {} ", text::clean(name)));
            if (row, column) == (editor.row, editor.column) { chip.reversed() } else { chip }
        };
        Line::from_iter([format!("{}", row + 1).dim()].into_iter().chain(names.iter().enumerate().map(chip)))
    };
    let mut text = Text::from_iter(editor.lines.iter().enumerate().map(line));
    if editor.lines.is_empty() {
        let template = text::clean(&stage.setup.config.template);
        text.push_line(format!("`{template}` has no segments. Press p to start from a preset, or a to add one."));
    }
    let title = if editor.draft.is_changed() { "Segments (not saved)" } else { "Segments" };
    Paragraph::new(text).wrap(Wrap { trim: false }).block(section(title.to_owned()))
}

fn draw_menu(frame: &mut Frame, menu: &Menu, area: Rect) {
    let matches = menu.matches();
    let rows = matches
        .iter()
        .map(|entry| Line::from_iter([format!("{:<18}", text::clean(&entry.name)).into(), entry.about.clone().dim()]));
    let list = List::new(rows)
        .highlight_style(Style::new().reversed())
        .block(section(format!("{}: {}_", menu.title, menu.search)));
    frame.render_stateful_widget(list, area, &mut ListState::default().with_selected(Some(menu.highlighted)));
}
