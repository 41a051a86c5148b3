//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::draft::{Change, Draft};
use super::menu::Menu;
use crate::app::stage::Stage;
use crate::claude::discover::SessionFiles;

pub enum Ending {
    Quit,
    Install,
}

pub struct Editor {
    pub draft: Draft,
    pub lines: Vec<Vec<String>>,
    /// The selected line, and the segment in it.
    pub row: usize,
    pub column: usize,
    pub menu: Option<Menu>,
    pub message: String,
    pub shows_sample: bool,
    pub has_saved: bool,
    session: Option<SessionFiles>,
    history: Vec<Draft>,
    is_asked_to_quit: bool,
}

impl Editor {
    pub fn new(draft: Draft, session: Option<SessionFiles>) -> Self {
        Self {
            lines: draft.lines(),
            draft,
            row: 0,
            column: 0,
            menu: None,
            message: String::new(),
            shows_sample: session.is_none(),
            has_saved: false,
            session,
            history: Vec::new(),
            is_asked_to_quit: false,
        }
    }

    /// What the preview draws: the draft, with the entry that an open menu highlights.
    pub fn stage(&self) -> anyhow::Result<Stage> {
        let mut draft = self.draft.clone();
        if let Some(change) = self.menu.as_ref().and_then(Menu::chosen) {
            // A fault is named when the entry is chosen.
            let _ = draft.apply(change);
        }
        Stage::new(draft.setup(), self.session.as_ref().filter(|_| !self.shows_sample))
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Ending> {
        if key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL) {
            return Some(Ending::Quit);
        }
        self.message.clear();
        let result = match self.menu.take() {
            Some(menu) => self.press_in_menu(menu, key.code).map(|()| None),
            None => self.press_outside(key),
        };
        self.row = self.row.min(self.lines.len().saturating_sub(1));
        self.column = self.column.min(self.lines.get(self.row).map_or(0, |line| line.len().saturating_sub(1)));
        result.unwrap_or_else(|error| {
            self.message = format!("{error:#}");
            None
        })
    }

    fn press_in_menu(&mut self, mut menu: Menu, key: KeyCode) -> anyhow::Result<()> {
        match key {
            KeyCode::Esc => return Ok(()),
            KeyCode::Enter => {
                let Some(change) = menu.chosen() else { return Ok(()) };
                self.column += usize::from(matches!(change, Change::Lines(_)));
                return self.change(change);
            }
            KeyCode::Up => menu.highlighted = menu.highlighted.saturating_sub(1),
            KeyCode::Down => menu.highlighted = (menu.highlighted + 1).min(menu.matches().len().saturating_sub(1)),
            KeyCode::Backspace => (_, menu.highlighted) = (menu.search.pop(), 0),
            KeyCode::Char(typed) => ((), menu.highlighted) = (menu.search.push(typed), 0),
            _ => {}
        }
        self.menu = Some(menu);
        Ok(())
    }

    fn press_outside(&mut self, key: KeyEvent) -> anyhow::Result<Option<Ending>> {
        let was_asked = std::mem::take(&mut self.is_asked_to_quit);
        match (key.code, key.modifiers.contains(KeyModifiers::SHIFT)) {
            (KeyCode::Left, true) | (KeyCode::Char('<'), _) => self.move_to(self.row, self.column.saturating_sub(1))?,
            (KeyCode::Right, true) | (KeyCode::Char('>'), _) => self.move_to(self.row, self.column + 1)?,
            (KeyCode::Up, true) | (KeyCode::Char('['), _) => self.move_to(self.row.saturating_sub(1), self.column)?,
            (KeyCode::Down, true) | (KeyCode::Char(']'), _) => self.move_to(self.row + 1, self.column)?,
            (KeyCode::Left, _) => self.column = self.column.saturating_sub(1),
            (KeyCode::Right, _) => self.column += 1,
            (KeyCode::Up, _) => self.row = self.row.saturating_sub(1),
            (KeyCode::Down, _) => self.row += 1,
            (KeyCode::Char('x') | KeyCode::Delete, _) => {
                self.change(&Change::Lines(tidy(self.without_selected().0)))?
            }
            (KeyCode::Char('a'), _) => {
                let with = |name: &str| inserted(self.lines.clone(), self.row, self.column + 1, name.to_owned());
                self.menu = Some(Menu::segments(&self.draft, with));
            }
            (KeyCode::Char('p'), _) => self.menu = Some(Menu::presets()),
            (KeyCode::Char('t'), _) => self.menu = Some(Menu::themes(&self.draft)),
            (KeyCode::Char('y'), _) => self.menu = Some(Menu::styles()),
            (KeyCode::Char('v'), _) => self.menu = Some(Menu::views()),
            (KeyCode::Char('c'), _) => self.menu = Some(Menu::columns(&self.stage()?)),
            (KeyCode::Char('$'), _) => self.menu = Some(Menu::prices(&self.draft)),
            (KeyCode::Char('d'), _) => self.shows_sample = !self.shows_sample || self.session.is_none(),
            (KeyCode::Char('u'), _) => self.undo(),
            (KeyCode::Char('s'), _) => self.save()?,
            (KeyCode::Char('i'), _) => return self.save().map(|()| Some(Ending::Install)),
            (KeyCode::Char('q') | KeyCode::Esc, _)
                if was_asked || self.history.is_empty() || !self.draft.is_changed() =>
            {
                return Ok(Some(Ending::Quit));
            }
            (KeyCode::Char('q') | KeyCode::Esc, _) => {
                (self.is_asked_to_quit, self.message) =
                    (true, "Not saved. Press s to save, or q again to leave.".to_owned());
            }
            _ => {}
        }
        Ok(None)
    }

    fn change(&mut self, change: &Change) -> anyhow::Result<()> {
        let mut changed = self.draft.clone();
        changed.apply(change)?;
        self.history.push(std::mem::replace(&mut self.draft, changed));
        self.lines = self.draft.lines();
        Ok(())
    }

    fn undo(&mut self) {
        if let Some(earlier) = self.history.pop() {
            self.draft.revert_to(earlier);
            self.lines = self.draft.lines();
        }
    }

    fn save(&mut self) -> anyhow::Result<()> {
        self.has_saved |= self.draft.save()?;
        self.message = format!("Saved {}.", self.draft.path().display());
        Ok(())
    }

    fn without_selected(&self) -> (Vec<Vec<String>>, Option<String>) {
        let mut lines = self.lines.clone();
        let line = lines.get_mut(self.row).filter(|line| self.column < line.len());
        let removed = line.map(|line| line.remove(self.column));
        (lines, removed)
    }

    /// Moving a segment below the last line starts a new one.
    fn move_to(&mut self, row: usize, column: usize) -> anyhow::Result<()> {
        let (lines, Some(name)) = self.without_selected() else { return Ok(()) };
        let closes_up = row > self.row && lines[self.row].is_empty();
        self.change(&Change::Lines(tidy(inserted(lines, row, column, name))))?;
        (self.row, self.column) = (row - usize::from(closes_up), column);
        Ok(())
    }
}

fn inserted(mut lines: Vec<Vec<String>>, row: usize, column: usize, name: String) -> Vec<Vec<String>> {
    match lines.get_mut(row) {
        Some(line) => line.insert(column.min(line.len()), name),
        None => lines.push(vec![name]),
    }
    lines
}

fn tidy(mut lines: Vec<Vec<String>>) -> Vec<Vec<String>> {
    lines.retain(|line| !line.is_empty());
    lines
}
