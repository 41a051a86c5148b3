//! What a request costs. Sources are asked in the config's order, and each can defer to those after it.

pub mod builtin;
mod file;
pub mod keys;
pub mod litellm;
mod rates;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

pub use self::rates::Rates;
use crate::base::cache::Cache;
use crate::base::problems::Problems;
use crate::base::tokens::RateKey;
use crate::config::prices::PriceEntry;
use crate::config::{Config, Currency, SourceKind};

pub const DOLLARS: &str = "$";

/// It gives the answer of the sources that follow.
pub type Later<'a> = &'a dyn Fn(&RateKey) -> Option<Rates>;

pub trait Source: Send + Sync {
    /// An answer for each rate key. They come together because a plugin is slow to reach.
    fn rates(&self, rate_keys: &[&RateKey], later: Later) -> Vec<Option<Rates>>;
}

/// A source that is a list of entries under model ids.
trait List: Send + Sync {
    fn entry(&self, key: &str) -> Option<PriceEntry>;
}

impl<T: List> Source for T {
    fn rates(&self, rate_keys: &[&RateKey], later: Later) -> Vec<Option<Rates>> {
        let rates = |rate_key: &&RateKey| {
            let entry = keys::candidates(rate_key).iter().find_map(|key| self.entry(key));
            entry.and_then(|entry| Rates::new(&entry, &rate_key.model, rate_key.class)).or_else(|| later(rate_key))
        };
        rate_keys.iter().map(rates).collect()
    }
}

/// The rates of some rate keys, in the user's currency. Reading them asks nobody.
#[derive(Clone, Debug, Default)]
pub struct Prices {
    rates: Vec<(RateKey, Option<Rates>)>,
    currency: Option<Currency>,
    /// Whether there is a source at all.
    pub has_sources: bool,
}

impl Prices {
    pub fn rates(&self, rate_key: &RateKey) -> Option<&Rates> {
        self.rates.iter().find(|(known, _)| known == rate_key)?.1.as_ref()
    }

    /// Whether the input, output and cache reads of `rate_key` cost what Anthropic lists.
    pub fn is_list_priced(&self, rate_key: &RateKey) -> bool {
        let compare = || {
            let own = self.rates(rate_key)?;
            let listed = builtin::ListPrices::default().get_rates(rate_key)?.convert(self.currency.as_ref());
            let mut pairs = own.get_unit_prices().into_iter().zip(listed.get_unit_prices()).take(3);
            Some(own.units == listed.units && pairs.all(|(own, listed)| (own - listed).abs() <= listed * 1e-9))
        };
        compare().unwrap_or(false)
    }

    /// An amount in dollars as the user wants to see it, with its units.
    pub fn in_currency(&self, dollars: f64) -> (f64, &str) {
        self.currency.as_ref().map_or((dollars, DOLLARS), |currency| (dollars * currency.rate.0, &currency.units.0))
    }
}

pub struct Pricer {
    sources: Vec<Box<dyn Source>>,
    /// Whether the built-in prices stand in because none are configured.
    pub is_fallback: bool,
    known: Mutex<Prices>,
}

impl Pricer {
    /// `own_file` is the user's `prices.json`, and `plugin` gives the source of the plugin with a name.
    pub fn new(
        config: &Config,
        own_file: Option<&Path>,
        plugin: impl Fn(&str) -> Option<Box<dyn Source>>,
        cache: &Cache,
        problems: &Problems,
    ) -> Self {
        let own_file = || own_file.and_then(|path| file::load(path, false, problems));
        let missing = |key: &str| problems.in_file(config.name(), None, format_args!("pricing: `{key}` is missing"));
        let mut sources = Vec::<Box<dyn Source>>::new();
        for (place, source) in config.pricing.iter().enumerate() {
            match (source.source, source.path.as_ref().map(|path| config.locate(path)), &source.name) {
                (SourceKind::File, Some(path), _) => sources.extend(file::load(&path, true, problems)),
                (SourceKind::File, ..) => sources.extend(own_file()),
                (SourceKind::Table, ..) => {
                    if config.pricing[..place].iter().any(|earlier| earlier.source == SourceKind::Builtin) {
                        name_hidden_prices(source.models.keys(), config, problems);
                    }
                    let entries = source.models.iter().map(|(model, entry)| (model.clone(), entry.clone()));
                    sources.push(Box::new(file::Table::new(entries, config.name(), problems)));
                }
                (SourceKind::Builtin, ..) => sources.push(Box::new(builtin::Builtin)),
                (SourceKind::Litellm, Some(path), _) => {
                    sources.push(Box::new(litellm::LiteLlm::new(path, cache, problems)))
                }
                (SourceKind::Litellm, ..) => missing("path"),
                (SourceKind::Plugin, _, Some(name)) => sources.extend(plugin(name)),
                (SourceKind::Plugin, ..) => missing("name"),
            }
        }
        if config.pricing.is_empty() {
            sources.extend(own_file());
        }
        Self::of(sources, config, false)
    }

    /// The built-in prices, if the user has set up none. Broken ones are not replaced: they may be another vendor's.
    pub fn fallback(config: &Config, own_file: Option<&Path>) -> Option<Self> {
        let has_none = config.pricing.is_empty() && !own_file.is_some_and(Path::exists) && !config.file.is_broken;
        has_none.then(|| Self::of(vec![Box::new(builtin::Builtin)], config, true))
    }

    fn of(sources: Vec<Box<dyn Source>>, config: &Config, is_fallback: bool) -> Self {
        let known = Prices { rates: Vec::new(), currency: config.currency.clone(), has_sources: !sources.is_empty() };
        Self { sources, is_fallback, known: Mutex::new(known) }
    }

    /// Asks the sources, at once, for those of these rate keys that they have not been asked for.
    pub fn resolve<'a>(&self, rate_keys: impl IntoIterator<Item = &'a RateKey>) -> Prices {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let mut new = Vec::new();
        for rate_key in rate_keys {
            if !new.contains(&rate_key) && known.rates.iter().all(|(other, _)| other != rate_key) {
                new.push(rate_key);
            }
        }
        if !new.is_empty() {
            for (rate_key, rates) in new.iter().zip(ask(&self.sources, &new)) {
                log::debug!("price of {rate_key:?}: {rates:?}");
                let rates = rates.map(|rates| rates.convert(known.currency.as_ref()));
                known.rates.push(((*rate_key).clone(), rates));
            }
        }
        known.clone()
    }
}

/// A table that was added after the built-in prices would otherwise seem to apply.
fn name_hidden_prices<'a>(models: impl Iterator<Item = &'a String>, config: &Config, problems: &Problems) {
    for model in models.filter(|model| builtin::Builtin.entry(&keys::normal(model)).is_some()) {
        let message = format_args!("your price of {model} is not used; move its [[pricing]] above the builtin one");
        config.report(problems, model, message);
    }
}

fn ask(sources: &[Box<dyn Source>], rate_keys: &[&RateKey]) -> Vec<Option<Rates>> {
    match sources.split_first() {
        Some((first, later)) => first.rates(rate_keys, &|rate_key| ask(later, &[rate_key]).pop()?),
        None => vec![None; rate_keys.len()],
    }
}
