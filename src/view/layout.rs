//! `line()` and `part()`: segments by name, each from its template or from the config.

use std::sync::Arc;

use anstyle::{Effects, Style};
use minijinja::value::{Kwargs, Serde, merge_maps};
use minijinja::{Environment, Error, ErrorKind, State, Value, context};
use serde::Deserialize;

use super::data::Root;
use super::segments::{self, Segment};
use super::templates::SEGMENTS;
use super::{bare_expression, cause, number, plain, style};
use crate::base::text::{self, RESET};
use crate::config::layout::{Glyphs, LineStyle, SegmentConfig};
use crate::providers::plugin::protocol::style_key;

pub const SPACER: &str = "spacer";
const USUAL_PRIORITY: i64 = 50;
/// A longer segment is cut to this before any other is dropped.
const LONGEST_SHORT_FORM: usize = 32;
const DEEPEST_GROUP: usize = 4;
const ARROW: &str = "\u{e0b0}";
const LEFT_ARROW: &str = "\u{e0b2}";

pub fn register(environment: &mut Environment, root: &Arc<Root>) {
    let (for_line, for_part) = (root.clone(), root.clone());
    environment.add_function("line", move |state: &State, names: &Value, options: Kwargs| {
        let painter = Painter::new(&for_line, state, options.get("style")?, options.get("glyphs")?)?;
        options.assert_all_used()?;
        painter.line(names)
    });
    environment.add_function("part", move |state: &State, name: &str| {
        let painter = Painter::new(&for_part, state, Some("plain".into()), None)?;
        let mut pieces = painter.pieces(name, 0).into_iter().map(|piece| painter.segment(&piece, 0));
        let mut first = pieces.next().unwrap_or_else(|| painter.segment(&Piece::default(), 0));
        for next in pieces {
            (first.text, first.short) = (first.text + " " + &next.text, None);
        }
        Ok::<_, Error>(Value::from_object(first))
    });
}

/// A segment before it is painted.
#[derive(Default)]
struct Piece {
    text: String,
    short: Option<String>,
    label: String,
    priority: Option<i64>,
    value: Value,
    style: Style,
}

struct Painter<'a> {
    root: &'a Arc<Root>,
    templates: &'a Environment<'a>,
    is_powerline: bool,
    glyphs: Glyphs,
}

impl<'a> Painter<'a> {
    fn new(root: &'a Arc<Root>, state: &'a State, style: Option<Value>, glyphs: Option<Value>) -> Result<Self, Error> {
        let layout = &root.data.config.layout;
        let is_powerline = style.map_or(Ok(layout.style), LineStyle::deserialize)? == LineStyle::Powerline;
        let glyphs = layout.glyphs.or(glyphs.and_then(|glyphs| Glyphs::deserialize(glyphs).ok()));
        let glyphs = glyphs.unwrap_or(if is_powerline { Glyphs::Patched } else { Glyphs::Plain });
        Ok(Self { root, templates: state.env(), is_powerline, glyphs })
    }

    fn line(&self, names: &Value) -> Result<String, Error> {
        let (mut pieces, mut spacer) = (Vec::new(), None);
        for name in names.try_iter()?.filter(Value::is_true) {
            match &*plain(&name) {
                SPACER => spacer = spacer.or(Some(pieces.len())),
                name => pieces.extend(self.pieces(name, 0)),
            }
        }
        // Another program's whole status line stays as it is.
        if let [only] = &pieces[..]
            && only.style.is_plain()
            && only.label.is_empty()
            && spacer.is_none()
        {
            return Ok(only.text.clone());
        }
        let segments = pieces.iter().zip(0..).map(|(piece, place)| self.segment(piece, place)).collect();
        let width = self.root.terminal.width;
        let room = width.map(|width| width.saturating_sub(if self.is_powerline { 3 } else { 0 }));
        let kept = segments::fit(segments, 3, room);
        let placed = kept.iter().filter_map(|segment| Some((segment.options.as_usize()?, &*segment.text)));
        let (left, right): (Vec<_>, Vec<_>) =
            placed.partition(|(place, _)| spacer.is_none_or(|spacer| *place < spacer));
        let draw = |side: Vec<(usize, &str)>, is_right| {
            self.join(&side.into_iter().map(|(place, text)| (pieces[place].style, text)).collect::<Vec<_>>(), is_right)
        };
        let (left, right) = (draw(left, false), draw(right, true));
        if right.is_empty() {
            return Ok(left);
        }
        let gap = width.map_or(3, |width| width.saturating_sub(text::width(&left) + text::width(&right)));
        // Claude Code strips a line's leading spaces, unless a sequence stands before them.
        let start = if left.is_empty() && self.root.data.color { RESET } else { "" };
        Ok(format!("{start}{left}{}{right}", " ".repeat(gap)))
    }

    fn join(&self, side: &[(Style, &str)], is_right: bool) -> String {
        let paint = |text: &str, style| style::paint(text, &style::sequence(style, self.root)).into_owned();
        let role = |role| style::parse(role, Some(self.root.theme())).unwrap_or_default();
        if !self.is_powerline {
            return side.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(&paint(" · ", role("muted")));
        }
        let fill = |at: usize| side.get(at).map(|(style, _)| style.get_bg_color().unwrap_or(style::fill(*style)));
        let mut line = String::new();
        for (at, (own, text)) in side.iter().enumerate() {
            let ink = if own.get_bg_color().is_some() { own.get_fg_color() } else { None };
            let ink =
                Style::new().fg_color(ink.or(role("ink").get_fg_color())) | own.get_effects().remove(Effects::DIMMED);
            let block = paint(&format!(" {text} "), ink.bg_color(fill(at)));
            let neighbour = fill(if is_right { at.wrapping_sub(1) } else { at + 1 });
            let is_seamless = neighbour == fill(at) || (!self.root.data.color && neighbour.is_some());
            let edge = match (self.glyphs, is_seamless) {
                (Glyphs::Plain, true) => paint("│", ink.bg_color(fill(at))),
                (Glyphs::Plain, false) => String::new(),
                (Glyphs::Patched, true) => {
                    paint(if is_right { "\u{e0b3}" } else { "\u{e0b1}" }, ink.bg_color(fill(at)))
                }
                (Glyphs::Patched, false) => paint(
                    if is_right { LEFT_ARROW } else { ARROW },
                    Style::new().fg_color(fill(at)).bg_color(neighbour),
                ),
            };
            line += &if is_right { edge + &block } else { block + &edge };
        }
        line
    }

    /// `place` comes back in the segment's options, after fitting.
    fn segment(&self, piece: &Piece, place: usize) -> Segment {
        let opening = style::sequence(piece.style, self.root);
        let finish = |text: &str| {
            let text = [&*piece.label, &text.replace('\n', " ")].join(if piece.label.is_empty() { "" } else { " " });
            if self.is_powerline { text::uncolored(&text) } else { style::paint(&text, &opening).into_owned() }
        };
        let short = text::truncate(piece.short.as_ref().unwrap_or(&piece.text), LONGEST_SHORT_FORM);
        let priority = piece.priority.unwrap_or(USUAL_PRIORITY);
        Segment { text: finish(&piece.text), short: Some(finish(&short)), priority, options: place.into() }
    }

    /// What a name stands for: nothing if it has nothing to say or fails, and several for a group such as `limits`.
    fn pieces(&self, name: &str, depth: usize) -> Vec<Piece> {
        let data = &self.root.data;
        let own = data.config.segments.get(name);
        let made = match own.map(|own| (&own.text, &own.value)) {
            Some((Some(text), _)) => Ok(vec![Piece { text: text.0.clone(), ..Piece::default() }]),
            Some((_, Some(source))) => self.evaluate(source),
            _ => self.render(name, depth),
        };
        let mut pieces = made.unwrap_or_else(|error| {
            match error.name().filter(|template| template.starts_with("segments/")) {
                Some(template) => data.problems.in_file(format!("{template}.j2").as_ref(), error.line(), cause(&error)),
                None => data.config.report(&data.problems, name, format_args!("segment `{name}`: {}", cause(&error))),
            }
            Vec::new()
        });
        pieces.retain(|piece| !piece.text.is_empty());
        own.inspect(|own| pieces.iter_mut().for_each(|piece| self.customise(piece, own)));
        pieces
    }

    fn evaluate(&self, source: &str) -> Result<Vec<Piece>, Error> {
        let value = self.templates.compile_expression(bare_expression(source))?.eval(self.root.value())?;
        Ok(vec![Piece { text: plain(&value).trim_end().to_owned(), value, ..Piece::default() }])
    }

    fn plugins_value(&self, plugin: &str, key: &str) -> Result<Vec<Piece>, Error> {
        let all = self.root.data.on_demand.plugin_values(&|keys| self.root.part_for_plugin(keys));
        let get = |key: &str| Value::from(Serde(all.get(plugin).and_then(|values| values.as_ref()?.get(key))));
        let (value, style) = (get(key), style::parse(&plain(&get(&style_key(key))), Some(self.root.theme()))?);
        Ok(vec![Piece { text: plain(&value).into_owned(), value, style, ..Piece::default() }])
    }

    fn render(&self, name: &str, depth: usize) -> Result<Vec<Piece>, Error> {
        let config = &self.root.data.config;
        let template = match self.templates.get_template(&format!("segments/{name}")) {
            Err(error) if error.kind() == ErrorKind::TemplateNotFound => {
                if let Some((plugin, key)) =
                    name.split_once('.').filter(|(plugin, _)| config.plugins.contains_key(*plugin))
                {
                    return self.plugins_value(plugin, key);
                }
                if config.commands.contains_key(name) {
                    return self.evaluate(&format!("commands[{name:?}]"));
                }
                let hint = text::suggestion(name, names(config).filter(|&known| known != name));
                config.report(&self.root.data.problems, name, format_args!("unknown segment `{name}`{hint}"));
                return Ok(Vec::new());
            }
            template => template?,
        };
        let look = context! { look => context! { glyphs => Serde(self.glyphs) } };
        let rendered = template.render_captured(merge_maps([self.root.value(), look]))?;
        let (state, exports) = (rendered.state(), rendered.state().exports());
        let get = |name| exports.contains(&name).then(|| state.lookup(name)).flatten().unwrap_or_default();
        if get("group").is_true() && depth < DEEPEST_GROUP {
            let members = get("group").try_iter()?.filter(Value::is_true);
            return Ok(members.flat_map(|member| self.pieces(&plain(&member), depth + 1)).collect());
        }
        Ok(vec![Piece {
            text: rendered.output().trim().to_owned(),
            short: Some(plain(&get("short")).trim().to_owned()).filter(|short| !short.is_empty()),
            label: plain(&get("label")).into_owned(),
            priority: get("priority").as_i64(),
            value: get("value"),
            style: style::parse(&plain(&get("tint")), Some(self.root.theme()))?,
        }])
    }

    fn customise(&self, piece: &mut Piece, own: &SegmentConfig) {
        piece.priority = own.priority.or(piece.priority);
        own.label.iter().for_each(|label| piece.label.clone_from(&label.0));
        let word =
            if piece.value.is_undefined() { text::unstyled(&piece.text) } else { plain(&piece.value).into_owned() };
        let amount = number(&piece.value).or_else(|| word.parse().ok());
        let steps = own.colors.iter().filter_map(|(step, color)| Some((step.parse::<f64>().ok()?, color)));
        let reached = steps.filter(|(step, _)| amount.is_some_and(|amount| amount >= *step));
        let by_step = reached.max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, color)| color);
        let color = own.colors.get(&word).or(by_step).or(own.color.as_ref());
        if let Some(Ok(style)) = color.map(|color| style::parse(color, Some(self.root.theme()))) {
            (piece.style, piece.text) = (style, text::uncolored(&piece.text));
            piece.short = piece.short.as_deref().map(text::uncolored);
        }
    }
}

/// Names what is wrong in `[segments]`, even where it does not show just now.
pub fn check(root: &Root) {
    let (config, problems) = (&root.data.config, &root.data.problems);
    for (name, own) in &config.segments {
        for color in own.colors.values().chain(&own.color) {
            if let Err(error) = style::parse(color, Some(root.theme())) {
                config.report(problems, color, cause(&error));
            }
        }
        let is_made = own.value.is_some() || own.text.is_some() || config.commands.contains_key(name);
        let is_known =
            builtin_names().any(|known| known == name) || config.layout.lines.iter().flatten().any(|used| used == name);
        if !is_made
            && !is_known
            && let Some(meant) = text::closest(name, builtin_names())
        {
            config.report(problems, name, format_args!("unknown segment `{name}`; did you mean `{meant}`?"));
        }
    }
}

fn builtin_names<'a>() -> impl Iterator<Item = &'a str> {
    SEGMENTS.iter().map(|segment| segment.name.trim_start_matches("segments/"))
}

/// All that can stand in a line.
pub fn names(config: &crate::config::Config) -> impl Iterator<Item = &str> {
    let own = config.segments.keys().chain(config.commands.keys()).map(String::as_str);
    builtin_names().chain([SPACER]).chain(own.filter(|name| builtin_names().all(|known| known != *name)))
}
