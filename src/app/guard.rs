//! Keeps a hook's promise to exit 0, soon, having printed something.

use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crate::app::setup::Setup;
use crate::view::templates::Preset;

/// Past its budget a run can still be reading one huge line. Past this much more, it is stuck.
const OVERTIME: Duration = Duration::from_secs(2);

type Printer = Box<dyn FnOnce(&str) + Send>;

/// It holds what to print should the work fail, until anything has been printed.
#[derive(Clone)]
pub struct Guard(Arc<Mutex<Option<(String, Printer)>>>);

impl Guard {
    /// An empty `fallback` prints nothing, not even the cause.
    pub fn run(fallback: &str, work: impl FnOnce(&Self)) -> ExitCode {
        Self::run_printing_with(Box::new(|text| drop(super::console::print(text))), fallback, work)
    }

    fn run_printing_with(printer: Printer, fallback: &str, work: impl FnOnce(&Self)) -> ExitCode {
        let guard = Self(Arc::new(Mutex::new(Some((fallback.to_owned(), printer)))));
        if panic::catch_unwind(AssertUnwindSafe(|| work(&guard))).is_err() {
            guard.give_up("internal error");
        }
        ExitCode::SUCCESS
    }

    /// Ends the process if the user's own template or columns take much longer than the budget: fuel
    /// counts their steps, but one step can be long. Presets are spared the cost of a thread.
    pub fn watch(&self, setup: &Setup, template: &str) {
        let config = &setup.config;
        let has_expressions = config.columns.iter().any(|column| column.value.is_some())
            || config.segments.values().any(|segment| segment.value.is_some());
        let has_files =
            || ["segments", "agents", "templates"].iter().any(|folder| config.locate(folder.as_ref()).is_dir());
        if Preset::named(template).is_some() && !has_expressions && (template == "default" || !has_files()) {
            return;
        }
        let (guard, budget) = (self.clone(), setup.config.time_budget.0);
        let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
            std::thread::sleep(budget + OVERTIME);
            guard.give_up("took too long");
            std::process::exit(0)
        });
    }

    pub fn improve(&self, fallback: String) {
        if let Some((old, _)) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            *old = fallback;
        }
    }

    pub fn print(&self, text: &str) {
        if let Some((_, printer)) = self.take() {
            printer(text);
        }
    }

    fn give_up(&self, cause: &str) {
        log::debug!("giving up: {cause}");
        if let Some((fallback, printer)) = self.take().filter(|(fallback, _)| !fallback.is_empty()) {
            printer(&format!("{fallback}\n! status-line: {cause}; try `status-line doctor`\n"));
        }
    }

    fn take(&self) -> Option<(String, Printer)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

#[test]
fn a_panic_in_any_thread_prints_the_fallback_and_succeeds() {
    let (sender, printed) = std::sync::mpsc::channel();
    let printer = Box::new(move |text: &str| sender.send(text.to_owned()).unwrap());
    let status = Guard::run_printing_with(printer, "Claude Code", |guard| {
        guard.improve("Opus | Context: 5%".to_owned());
        crate::base::threads::run(2, || panic!("a scan fails"));
    });
    assert_eq!(status, ExitCode::SUCCESS);
    assert_eq!(
        printed.recv().unwrap(),
        "Opus | Context: 5%\n! status-line: internal error; try `status-line doctor`\n"
    );
}
