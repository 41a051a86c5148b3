//! Creates, adds, removes and lists plugins.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, bail, ensure};

use super::plugin_files;
use super::scaffold::{self, Language};
use crate::app::assemble::{Assembled, WithoutPrices};
use crate::app::setup::Setup;
use crate::app::stage::Stage;
use crate::app::{console::say, lookup};
use crate::base::problems::Origin;
use crate::base::{cache, format, span, text};
use crate::claude::discover::SessionFiles;
use crate::config::Config;
use crate::config::edit::ConfigFile;
use crate::model::Groups;
use crate::providers::plugin::{self, Declaration, Health, Plugin};
use crate::view::data;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write a working plugin with one column into a new folder
    New {
        #[arg(long, default_value = "rust")]
        lang: Language,
        dir: PathBuf,
    },
    /// Install a plugin and enter it in config.toml. It will run with your rights
    Add {
        /// A library, a plugin's source folder, or a folder with builds for several systems
        library: PathBuf,
        /// Load it from where it is, instead of from a copy, so that each new build shows at once
        #[arg(long)]
        link: bool,
        /// Its name in the config and in templates [default: the one that it declares]
        #[arg(long)]
        name: Option<String>,
    },
    /// Take a plugin out of config.toml
    Remove { name: String },
    /// Show what each plugin offers, its time and its last error
    List,
    /// Run one plugin on a session, and show its cells, states and errors
    Test {
        name: String,
        /// The start of a session's id, or its transcript [default: your newest, or else the sample]
        session: Option<String>,
    },
}

pub fn run(setup: Setup, action: &Action) -> anyhow::Result<()> {
    match action {
        Action::New { lang, dir } => scaffold::write(*lang, dir),
        Action::Add { library, name, link } => add(setup, library, name.as_deref(), *link),
        Action::Test { name, session } => test(&setup, name, session.as_deref()),
        Action::Remove { name } => {
            let mut config = ConfigFile::open(&setup.config)?;
            let hint = text::suggestion(name, setup.config.plugins.keys().map(String::as_str));
            ensure!(config.remove_plugin(name), "no plugin `{name}` in {}{hint}", config.path.display());
            config.save()?;
            if setup.config.plugins.get(name).is_some_and(|plugin| plugin.path == Path::new(&own_copy(name))) {
                plugin_files::delete(&setup.config.locate(own_copy(name).as_ref()));
            }
            say(format_args!("Removed `{name}` from {}.", config.path.display()))?;
            name_faults(&setup)
        }
        Action::List => list(&setup),
    }
}

/// Where our copy of a plugin is, from the config's folder and without an extension.
fn own_copy(name: &str) -> String {
    format!("plugins/{}", cache::file_stem(name))
}

fn add(setup: Setup, source: &Path, name: Option<&str>, is_linked: bool) -> anyhow::Result<()> {
    let mut config = ConfigFile::open(&setup.config)?;
    let libraries = plugin_files::libraries(&std::path::absolute(setup.env.expand(source))?)?;
    let (checking, label) =
        (setup.afresh().storing_nothing(), source.file_name().unwrap_or_default().to_string_lossy());
    let load = |path: &PathBuf| {
        let plugin = Plugin::start(&label, path.clone(), Default::default(), &checking.supervisor());
        Some((path.clone(), plugin.declaration()?.clone()))
    };
    let loaded = libraries.iter().filter(|path| plugin_files::is_native(path)).find_map(load);
    let (path, declared) = &loaded.with_context(|| checking.problems.messages().join("; "))?;
    let name = name.map_or_else(|| declared.name.clone(), str::to_owned);
    ensure!(!name.is_empty(), "{label} declares no name; give it one with --name");
    if !is_linked {
        plugin_files::keep(path, &libraries, &setup.config.locate(own_copy(&name).as_ref()))?;
    }
    config.add_plugin(
        &name,
        &if is_linked { setup.env.portable(path) } else { own_copy(&name) },
        declared.offers_prices,
    )?;
    config.save()?;
    say(format_args!("Added `{name}` {} to {}: {}.", declared.version, config.path.display(), offers(declared, &[])))?;
    name_faults(&setup)
}

/// After an edit, columns can clash or be named in vain.
fn name_faults(before: &Setup) -> anyhow::Result<()> {
    let setup = Setup::new(before.env.clone(), before.config.file.path.as_deref());
    let assembled = Assembled::empty(&setup, WithoutPrices::ShowNone);
    assembled.data.on_demand.columns();
    assembled.finish(&setup);
    setup.problems.all().iter().try_for_each(|problem| say(format_args!("Still to correct: {problem}")))
}

fn list(setup: &Setup) -> anyhow::Result<()> {
    if setup.config.file.is_broken {
        bail!("{}", setup.problems.messages().join("; "));
    }
    if setup.config.plugins.is_empty() {
        return say("No plugins. Start one with `status-line plugin new --lang rust DIR`.");
    }
    let newest = lookup::find_newest_session(setup);
    let place = if newest.is_some() { "your newest session" } else { "the sample session" };
    for (name, config) in &setup.config.plugins {
        let path = plugin::library_file(setup.config.locate(&config.path));
        let trial = Trial::run(setup, name, newest.as_ref())?;
        say(format_args!("{name} {}", trial.version))?;
        say(format_args!("  library:    {}", path.display()))?;
        say(format_args!("  offers:     {}", trial.offers.as_deref().unwrap_or("nothing, as it does not load")))?;
        say(format_args!("  time:       {:.1} ms on {place}", trial.milliseconds))?;
        let earlier = Health::load(&setup.cache(), &path).map(|health| {
            format!("{} ({} ago)", health.error, format::brief(span::seconds(setup.env.clock.wall - health.at.wall)))
        });
        say(format_args!(
            "  last error: {}",
            trial.errors.into_iter().next().or(earlier).as_deref().unwrap_or("none")
        ))?;
    }
    Ok(())
}

fn test(setup: &Setup, name: &str, session: Option<&str>) -> anyhow::Result<()> {
    let hint = text::suggestion(name, setup.config.plugins.keys().map(String::as_str));
    ensure!(
        setup.config.plugins.contains_key(name),
        "no plugin `{name}`{hint}; `status-line plugin add --link` enters one"
    );
    let files = session
        .map(|wanted| lookup::find_session(setup, Some(wanted)))
        .transpose()?
        .or_else(|| lookup::find_newest_session(setup));
    let trial = Trial::run(&setup.clone().storing_nothing(), name, files.as_ref())?;
    trial.results.iter().try_for_each(say)?;
    say(format_args!("It took {:.1} ms from nothing, with our own reading.", trial.milliseconds))?;
    ensure!(trial.errors.is_empty(), "plugin {name}: {}", trial.errors.join("; "));
    Ok(())
}

/// What one plugin does on a session or the sample, with no other beside it.
pub struct Trial {
    pub version: String,
    /// `None` if it does not load.
    pub offers: Option<String>,
    pub milliseconds: f64,
    pub errors: Vec<String>,
    /// Its cells, states and values, as lines to print.
    results: Vec<String>,
}

impl Trial {
    pub fn run(setup: &Setup, name: &str, session: Option<&SessionFiles>) -> anyhow::Result<Self> {
        let mut config = Config { columns: Vec::new(), ..Config::clone(&setup.config) };
        config.plugins.retain(|other, _| other == name);
        config.pricing.retain(|source| source.name.as_deref().is_none_or(|other| other == name));
        let setup = Setup { config: Arc::new(config), ..setup.afresh() };
        let began = Instant::now();
        let stage = Stage::new(setup.clone(), session)?;
        let (sample, renderer) = (&stage.drawn, stage.renderer(Some("default")));
        let model = data::json::model(&renderer.root, &renderer.environment)?;
        let milliseconds = began.elapsed().as_secs_f64() * 1000.0;
        let model: serde_json::Value = serde_json::from_str(&model)?;
        let declared = sample.data.on_demand.plugins.loaded().next();
        let results = declared.map_or_default(|(plugin, declared)| results(plugin, declared, &model));
        let declared = declared.map(|(_, declared)| declared);
        let values: Vec<_> =
            model["plugins"][name].as_object().into_iter().flat_map(|values| values.keys().cloned()).collect();
        let own = setup.problems.all().into_iter().filter(|problem| problem.origin == Origin::Plugin(name.to_owned()));
        Ok(Self {
            version: declared.map_or_default(|declared| declared.version.clone()),
            offers: declared.map(|declared| offers(declared, &values)),
            milliseconds,
            results,
            errors: own.map(|problem| problem.message).collect(),
        })
    }
}

fn results(plugin: &Plugin, declared: &Declaration, model: &serde_json::Value) -> Vec<String> {
    let (groups, mut lines) =
        ([&model["main"]].into_iter().chain(model["agents"].as_array().into_iter().flatten()), Vec::new());
    for (group, index) in groups.filter(|group| group.is_object()).zip(Groups::MAIN..) {
        lines.push(group["description"].as_str().unwrap_or("main").to_owned());
        lines.extend(
            declared.columns.iter().map(|column| format!("  {}: {}", column.name, group["cells"][&column.name])),
        );
        lines.extend(plugin.state(index).map(|state| format!("  state: {state:?}")));
        lines.extend(
            (group["attention"]["kind"] == "plugin").then(|| format!("  attention: {}", group["attention"]["detail"])),
        );
    }
    let values = model["plugins"][&plugin.name].as_object().into_iter().flatten();
    lines.into_iter().chain(values.map(|(key, value)| format!("{}.{key}: {value}", plugin.name))).collect()
}

fn offers(declared: &Declaration, values: &[String]) -> String {
    let columns: Vec<_> = declared.columns.iter().map(|column| column.name.clone()).collect();
    let listed = |kind: &str, names: &[String]| (!names.is_empty()).then(|| format!("{kind} {}", names.join(", ")));
    let all =
        [listed("columns", &columns), listed("values", values), declared.offers_prices.then(|| "prices".to_owned())];
    let all: Vec<_> = all.into_iter().flatten().collect();
    if all.is_empty() { "values for templates".to_owned() } else { all.join("; ") }
}
