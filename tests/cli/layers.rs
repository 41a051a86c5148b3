//! Data flows one way through the source.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// Each may use only those before it.
const LAYERS: [&str; 14] = [
    "base",
    "config",
    "claude",
    "session",
    "pricing",
    "model",
    "ledger",
    "sync",
    "providers",
    "view",
    "app",
    "report",
    "admin",
    "commands",
];
/// Its template objects refer to each other, so it alone may have import cycles.
const CYCLIC_LAYER: &str = "view";

type Module = Vec<String>;

/// The source of each module, without comments.
fn load_modules() -> BTreeMap<Module, String> {
    let root = in_project("src");
    let files = Home::new().files(&root).into_iter().filter(|file| file.parent() != Some(&root));
    let load = |file: PathBuf| {
        let relative = file.strip_prefix(&root).unwrap().with_extension("");
        let module = relative.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod");
        let source = read(&file);
        let lines: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (module.collect(), lines.join("\n"))
    };
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).map(load).collect()
}

/// The absolute paths that start with `crate::`, `super::` or `self::` in `source`, with braces expanded.
fn list_paths(module: &Module, source: &str) -> Vec<Module> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut paths = Vec::new();
    for keyword in ["crate::", "super::", "self::"] {
        for (start, _) in
            source.match_indices(keyword).filter(|(start, _)| !source[..*start].ends_with(|c| is_word(c) || c == ':'))
        {
            let (mut path, mut prefixes, mut rest) = (module.clone(), Vec::new(), &source[start..]);
            loop {
                let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
                match word {
                    "crate" => path.clear(),
                    "super" => drop(path.pop()),
                    "self" | "" => {}
                    _ => path.push(word.to_owned()),
                }
                if let Some(after) = after.strip_prefix("::") {
                    prefixes.extend(after.starts_with('{').then(|| path.clone()));
                    rest = after.trim_start_matches('{').trim_start();
                    continue;
                }
                paths.push(path);
                rest = after.trim_start();
                while rest.starts_with('}') && prefixes.pop().is_some() {
                    rest = rest[1..].trim_start();
                }
                let Some((prefix, after)) = prefixes.last().zip(rest.strip_prefix(',')) else { break };
                (path, rest) = (prefix.clone(), after.trim_start());
            }
        }
    }
    paths
}

/// Splits `source` into its re-exports and everything else.
fn split_reexports(source: &str) -> (String, String) {
    let is_reexport = |statement: &&str| {
        ["pub use ", "pub(super) use "].iter().any(|start| statement.trim_start().starts_with(start))
    };
    source.split_inclusive(';').partition(is_reexport)
}

/// The module that defines `path`, following re-exports.
fn find_definition(modules: &BTreeMap<Module, String>, path: &Module) -> Module {
    let length = (0..=path.len()).rfind(|&length| modules.contains_key(&path[..length])).unwrap_or(0);
    let module = path[..length].to_vec();
    let reexports = modules.get(&module).map_or_default(|source| list_paths(&module, &split_reexports(source).0));
    match reexports.iter().find(|target| target.last() == path.get(length) && **target != module) {
        Some(target) => find_definition(modules, target),
        None => module,
    }
}

#[test]
fn no_layer_uses_one_above_it() {
    let mut use_count = 0;
    for (module, source) in load_modules() {
        let get_level = |path: &Module| {
            LAYERS.iter().position(|layer| *layer == path[0]).unwrap_or_else(|| panic!("{path:?} is in no layer"))
        };
        for path in list_paths(&module, &source) {
            assert!(get_level(&path) <= get_level(&module), "{module:?} uses {path:?}");
            use_count += 1;
        }
    }
    assert!(use_count > 1000);
}

#[test]
fn no_files_import_each_other_in_a_cycle() {
    let mut modules = load_modules();
    // This module's file is outside `src/`.
    modules.insert(["providers", "plugin", "abi"].map(str::to_owned).into(), String::new());
    let list_imports = |(module, source): (&Module, &String)| {
        let paths = list_paths(module, &split_reexports(source).1);
        let imports = paths.iter().map(|path| find_definition(&modules, path)).filter(|import| import != module);
        (module.clone(), imports.collect::<BTreeSet<_>>())
    };
    let imports: BTreeMap<_, _> = modules.iter().map(list_imports).collect();
    let to_module = |path: &str| Vec::from_iter(path.split("::").map(str::to_owned));
    assert!(imports[&to_module("sync::pipeline")].contains(&to_module("ledger::upsert")));
    for module in modules.keys().filter(|module| module[0] != CYCLIC_LAYER) {
        let (mut visited, mut pending) = (BTreeSet::new(), vec![module]);
        while let Some(current) = pending.pop() {
            for import in imports.get(current).into_iter().flatten() {
                // An inline module's `super` is its own file.
                let is_inline = modules[current].contains("    use super::*;") && current.starts_with(import);
                assert!(is_inline || import != module, "{module:?} is imported by {current:?}, which it depends on");
                if !is_inline && visited.insert(import) {
                    pending.push(import);
                }
            }
        }
    }
}

#[test]
fn only_one_module_names_chrono() {
    let users: Vec<_> = load_modules()
        .into_iter()
        .filter(|(_, source)| source.contains("chrono::"))
        .map(|(module, _)| module)
        .collect();
    assert_eq!(users, [["base", "calendar"]]);
}
