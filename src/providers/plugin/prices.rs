//! Prices from a plugin.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use crate::base::problems::Problems;
use crate::base::text;
use crate::base::tokens::{Class, RateKey};
use crate::config::prices::PriceEntry;
use crate::pricing::{Later, Rates, Source};
use crate::providers::plugin::{Function, Plugin, Plugins};

struct FromPlugin(Arc<Plugin>);

pub fn source(name: &str, plugins: &Plugins, config: &Path, problems: &Problems) -> Option<Box<dyn Source>> {
    let Some(plugin) = plugins.all.iter().find(|plugin| plugin.name == name) else {
        let hint = text::suggestion(name, plugins.all.iter().map(|plugin| &*plugin.name));
        problems.in_file(config, None, format_args!("pricing: there is no [plugins.{name}]{hint}"));
        return None;
    };
    Some(Box::new(FromPlugin(plugin.clone())))
}

impl Source for FromPlugin {
    /// A plugin that fails leaves the price unknown: that of a later source may be far from its own.
    fn rates(&self, rate_keys: &[&RateKey], later: Later) -> Vec<Option<Rates>> {
        let (plugin, bases): (_, Vec<_>) = (&self.0, rate_keys.iter().copied().map(later).collect());
        if plugin.declaration().is_some_and(|declared| !declared.offers_prices) {
            plugin.fail("offers no prices");
            return bases;
        }
        let subject = |(RateKey { model, host, class, .. }, base): (&RateKey, _)| {
            let (above, fast, us_only) = (class.prompt_above(), class.fast, class.us_only);
            let request =
                json!({ "model": model, "host": host, "prompt_above": above, "fast": fast, "us_only": us_only });
            json!({ "request": request, "base": base })
        };
        let subjects: Vec<_> = rate_keys.iter().copied().zip(&bases).map(subject).collect();
        let mut answers = plugin.call(Function::Price, &subjects).unwrap_or_default().into_iter();
        let rates = |(rate_key, base): (&&RateKey, _)| {
            let answer = answers.next()??;
            if answer.is_empty() {
                return base;
            }
            let entry = PriceEntry::deserialize(serde_json::Value::Object(answer)).map_err(|error| error.to_string());
            let entry = entry.and_then(|entry| entry.misspelling().map_or(Ok(entry), Err));
            Rates::new(
                &entry.inspect_err(|cause| plugin.fail(&format!("price: {cause}"))).ok()?,
                &rate_key.model,
                Class::default(),
            )
        };
        rate_keys.iter().zip(bases).map(rates).collect()
    }
}
