//! The numbers that templates, `--json`, columns, plugins and reports all see.
//!
//! They are a pure function of a session, the hook's input, resolved prices and a clock.

mod activity;
mod attention;
pub mod bill;
mod context;
mod groups;
pub mod limits;
pub mod neighbour;
mod spending;
mod status;
mod time;
pub mod unattributed;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::activity::PromptCache;
pub use self::attention::Reason;
use self::attention::Watcher;
pub use self::bill::{Statement, UnpricedUsage};
pub use self::context::Context;
pub use self::groups::{Group, Groups, Kind};
pub use self::spending::{Cost, Row, Spending};
pub use self::status::{Situation, Status};
pub use self::time::Time;
pub use self::usage::Usage;
use crate::base::span::{self, Millis};
use crate::base::tokens::Name;
use crate::claude::{Env, Hook};
use crate::config::Thresholds;
use crate::pricing::Prices;
use crate::session::Session;

pub struct Model {
    pub now: Millis,
    pub session_id: String,
    pub directory: PathBuf,
    /// The provider that serves the session now.
    pub host: Option<Name>,
    pub user: Option<String>,
    pub context: Context,
    pub cache: PromptCache,
    pub groups: Arc<Groups>,
    /// It is `None` for a session without files.
    pub statement: Option<Statement>,
    pub priced: bool,
    pub reported_cost: Option<Cost>,
    /// The percentage read, while there is more.
    pub counting: Option<f64>,
    pub hook: Arc<Hook>,
}

impl Model {
    pub fn new(
        session: &Session,
        usage: &UnpricedUsage,
        hook: Arc<Hook>,
        situation: Situation,
        env: &Env,
        thresholds: &Thresholds,
        prices: &Prices,
    ) -> Self {
        let recorded = session.main.as_ref().filter(|_| session.main_complete).and_then(|main| main.context);
        let mut context = Context::new(&hook, env.context_limit, recorded);
        // No transcript tells how large the window was.
        if hook.is_made_up && context.limit_is_assumed {
            context.percent = None;
        }
        let watcher = Watcher { situation, thresholds, context, model: hook.text("/model/id") };
        Self {
            now: situation.now,
            session_id: session.id.clone(),
            directory: hook.directory.clone().unwrap_or_else(|| env.directory.clone()),
            host: if hook.is_made_up {
                session.hosts.get_latest_host().cloned()
            } else {
                env.host.as_deref().map(Name::from)
            },
            user: env.user.clone(),
            context,
            groups: Arc::new(Groups::new(session, &watcher, prices)),
            cache: PromptCache::new(&hook, session.main.as_ref(), span::seconds(situation.now), prices),
            statement: session.main.as_ref().map(|_| usage.price(prices)),
            priced: prices.has_sources,
            reported_cost: bill::get_client_total(session, &hook).map(|dollars| Cost::of_dollars(dollars, prices)),
            counting: session.counting,
            hook,
        }
    }
}
