//! A reseller's markup over the sources that follow it: `options = { percent = 5.5, host = "openrouter.ai" }`.
//! Without `host` it applies to every provider.
#![forbid(unsafe_code)]

use status_line_plugin::{Model, Plugin, Price, Result};

struct Markup;

impl Plugin for Markup {
    const NAME: &str = "markup";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const PRICES: bool = true;

    fn price(model: &Model) -> Result<Option<Price>> {
        let percent = model.number("/options/percent").filter(|&percent| percent > -100.0);
        let factor = 1.0 + percent.ok_or("set options.percent to a number, such as 5.5")? / 100.0;
        if model.text("/options/host").is_some_and(|host| model.text("/request/host") != Some(host)) {
            return Ok(None);
        }
        Ok(model.base_price().map(|base| Price {
            per: base.per / factor,
            web_search: base.web_search * factor,
            ..base
        }))
    }
}

status_line_plugin::export!(Markup);

#[test]
fn only_the_named_host_is_marked_up() {
    let request = |host| {
        let options = Model::default().with("/options/percent", 25.0).with("/options/host", "relay.example");
        options.with("/base/in", 4.0).with("/base/per", 1000.0).with("/request/host", host)
    };
    let price = Markup::price(&request("relay.example")).unwrap().unwrap();
    assert_eq!(price.input / price.per, 0.005);
    assert_eq!(Markup::price(&request("other.example")).unwrap(), None);
}
