//! Turns the names that a checked render missed into problems, with their lines.

use std::path::Path;

use minijinja::Value;

use super::Renderer;
use super::templates::Preset;
use crate::base::text;
use crate::view::data::misspellings::Miss;

pub fn report(renderer: &Renderer, context: &Value) {
    let (root, environment) = (&renderer.root, &renderer.environment);
    if !root.misspellings.is_checked() {
        return;
    }
    let own: Vec<_> = environment.templates().filter(|(name, _)| Preset::named(name).is_none()).collect();
    own.iter().for_each(|(name, template)| check_blocks(name, template.source(), renderer));
    let mut misses = root.misspellings.misses();
    // A branch that did not run is checked too, though only for near misses: it may get its names from elsewhere.
    for name in own.iter().flat_map(|(_, template)| template.undeclared_variables(false)) {
        misses.extend(Some(Miss::at_top(&name)).filter(|miss| !miss.hint.is_empty()));
    }
    let mut known: Vec<_> = context.try_iter().into_iter().flatten().map(|name| name.to_string()).collect();
    known.extend(environment.globals().map(|(name, _)| name.to_owned()));
    misses.retain(|miss| !miss.owner.is_empty() || !known.contains(&miss.name));
    let (config, problems) = (&root.data.config, &root.data.problems);
    for miss in misses {
        let cause = match &*miss.owner {
            "" => format!("unknown variable `{}`{}", miss.name, miss.hint),
            owner => format!("`{owner}` has no `{}`{}", miss.name, miss.hint),
        };
        let place = |(name, template): &(&str, minijinja::Template)| {
            let offset = unguarded_use(template.source(), &miss)?;
            Some((Path::new(name).to_owned(), Some(text::line_at(template.source(), offset))))
        };
        let mut expressions = config.columns.iter().filter_map(|column| column.value.as_deref());
        let in_config = || {
            expressions.any(|source| unguarded_use(source, &miss).is_some()).then(|| (config.name().to_owned(), None))
        };
        if let Some((file, line)) = own.iter().find_map(place).or_else(in_config) {
            problems.in_file(&file, line, cause);
        }
    }
}

/// A block that the template's parents lack is never drawn.
fn check_blocks(name: &str, source: &str, renderer: &Renderer) {
    let parent = |source: &str| {
        let (_, name) = tags(source, "extends").next()?;
        Some(renderer.environment.get_template(name).ok()?.source().to_owned())
    };
    let parents: Vec<_> = std::iter::successors(parent(source), |source| parent(source)).take(16).collect();
    let known: Vec<_> = parents.iter().flat_map(|source| tags(source, "block")).map(|(_, block)| block).collect();
    for (offset, block) in tags(source, "block").filter(|(_, block)| !parents.is_empty() && !known.contains(block)) {
        // A block inside another is the template's own.
        if tags(&source[..offset], "block").count() == source[..offset].matches("endblock").count() {
            let hint = Some(text::suggestion(block, known.iter().copied())).filter(|hint| !hint.is_empty());
            let hint = hint.unwrap_or_else(|| format!("; there are {}", known.join(", ")));
            let line = Some(text::line_at(source, offset));
            renderer.root.data.problems.in_file(name.as_ref(), line, format_args!("unknown block `{block}`{hint}"));
        }
    }
}

/// Where each tag of this kind begins, and the word that follows its keyword.
fn tags<'a>(source: &'a str, keyword: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    source.match_indices("{%").filter_map(move |(at, _)| {
        let mut words = source[at + 2..].split("%}").next()?.trim_matches(['-', '+']).split_whitespace();
        words.next().filter(|&word| word == keyword)?;
        Some((at, words.next()?.trim_matches(['"', '\''])))
    })
}

/// Where the name is read, unless the template tests for it, assigns it or gives it a default.
fn unguarded_use(source: &str, miss: &Miss) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let around = |at: usize| (&source[..at], &source[at + miss.name.len()..]);
    let uses = source.match_indices(&miss.name).map(|(at, _)| at).filter(|&at| {
        let (before, after) = around(at);
        let is_field = before.ends_with(['.', '"', '\'']);
        !before.ends_with(is_word) && !after.starts_with(is_word) && is_field != miss.owner.is_empty()
    });
    let is_guarded = |&at: &usize| {
        let (before, after) = around(at);
        let after = after.trim_start_matches([' ', '|']);
        ["is defined", "is not defined", "is undefined", "default", "d("].iter().any(|guard| after.starts_with(guard))
            || before.ends_with("set ")
    };
    let in_code = |&at: &usize| source[..at].rfind('{') >= source[..at].rfind('}');
    (!uses.clone().any(|at| is_guarded(&at))).then(|| uses.clone().find(in_code).or_else(|| uses.clone().next()))?
}
