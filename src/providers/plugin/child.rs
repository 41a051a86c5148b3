//! The process that a plugin runs in: it answers the host's requests until the host is gone.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::sync::mpsc::{self, Receiver};

use foldhash::HashMap;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::library::{self, CallResult, Library, Reader};
use super::protocol::{self, CELL, Function, Reply, Request, Results, style_key};
use crate::base::platform;

pub const COMMAND: &str = "__plugin";
/// The model is fetched in parts this many keys deep, such as one agent.
const PART_DEPTH: usize = 2;

pub fn serve() -> io::Result<()> {
    let (from_host, to_host) = platform::duplicate_stdio()?;
    library::silence_stdio();
    platform::prepare_for_plugin();
    let (sender, requests) = mpsc::channel();
    // The pipe closes however the host ends, and this thread notices even if the plugin hangs.
    std::thread::Builder::new().spawn(move || {
        let mut from_host = BufReader::with_capacity(1 << 16, from_host);
        while let Ok(Some(request)) = protocol::read(&mut from_host) {
            let _ = sender.send(request);
        }
        platform::kill_own_tree();
        std::process::abort()
    })?;
    let mut host = Host { requests, to_host, parts: HashMap::default() };
    let Ok(Request::Load { path, options }) = host.requests.recv() else { return Ok(()) };
    let library = match Library::load(&path) {
        Ok(library) => library,
        Err(cause) => return host.say(&Reply::Refused(cause)),
    };
    host.say(&Reply::Declared(library.declaration.clone()))?;
    let (parsed_options, options) = (Value::Object(options.clone()), to_raw_value(&options)?);
    while let Ok(request) = host.requests.recv() {
        let (function, subjects) = match request {
            Request::Call(function, subjects) => (function, subjects),
            Request::Fold(stretches, time) => {
                host.say(&Reply::Folded(super::folding::fold(&library, &parsed_options, stretches, time)))?;
                continue;
            }
            Request::Load { .. } | Request::Part(_) => break,
        };
        let mut failure = None;
        let call = |subject: &RawValue| {
            let subject = serde_json::from_str(subject.get()).unwrap_or_default();
            let mut view = View { host: &mut host, options: &options, subject };
            call(&library, &function, &mut view).map_err(|cause| _ = failure.get_or_insert(cause)).ok()
        };
        let results = subjects.iter().map(AsRef::as_ref).map(call).collect();
        host.say(&Reply::Done(results, failure))?;
        // While prices were asked for, there was no model.
        host.parts.retain(|_, part| part.get() != "null");
    }
    Ok(())
}

fn call(library: &Library, function: &Function, view: &mut View) -> CallResult {
    let names = match function {
        Function::Values => return library.values(view),
        Function::Price => return library.price(view),
        Function::Attention => return library.attention(view),
        Function::Cells(names) => names,
    };
    let mut cells = Results::new();
    for (index, column) in library.declaration.columns.iter().enumerate() {
        if names.contains(&column.name) && (!column.per_group || view.get("/first") == Some(true.into())) {
            let mut results = library.cell(index, view)?;
            for (from, to) in [(CELL.to_owned(), column.name.clone()), (style_key(CELL), style_key(&column.name))] {
                cells.extend(results.remove(&from).map(|result| (to, result)));
            }
        }
    }
    Ok(cells)
}

struct Host {
    requests: Receiver<Request>,
    to_host: File,
    parts: HashMap<Vec<String>, Box<RawValue>>,
}

impl Host {
    fn say(&mut self, reply: &Reply) -> io::Result<()> {
        self.to_host.write_all(&protocol::encode(reply)?)
    }

    fn part(&mut self, keys: &[String]) -> Option<&RawValue> {
        if !self.parts.contains_key(keys) {
            self.say(&Reply::Need(keys.to_vec())).ok()?;
            let Ok(Request::Part(mut part)) = self.requests.recv() else { return None };
            self.parts.insert(keys.to_vec(), part.pop()?);
        }
        self.parts.get(keys).map(AsRef::as_ref)
    }
}

/// All that one call can read. A plugin reads little of it, so it is parsed only along the way there.
struct View<'a> {
    host: &'a mut Host,
    options: &'a RawValue,
    subject: HashMap<&'a str, &'a RawValue>,
}

impl Reader for View<'_> {
    fn get(&mut self, pointer: &str) -> Option<Value> {
        let pointer = match pointer.strip_prefix("/group") {
            // These are not sent with every row.
            Some(rest) if ["/intervals", "/target", "/limit_share"].iter().any(|key| rest.starts_with(key)) => {
                &format!("{}{rest}", self.get("/at")?.as_str()?)
            }
            _ => pointer,
        };
        let keys: Vec<_> =
            pointer.strip_prefix('/')?.split('/').map(|key| key.replace("~1", "/").replace("~0", "~")).collect();
        let own = if keys[0] == "options" { Some(self.options) } else { self.subject.get(&*keys[0]).copied() };
        let (outer, inner) = keys.split_at(if own.is_some() { 1 } else { keys.len().min(PART_DEPTH) });
        let found = inner.iter().try_fold(own.or_else(|| self.host.part(outer))?, |value, key| inside(value, key));
        serde_json::from_str(found?.get()).ok()
    }
}

fn inside<'a>(value: &'a RawValue, key: &str) -> Option<&'a RawValue> {
    match value.get() {
        list if list.starts_with('[') => {
            serde_json::from_str::<Vec<_>>(list).ok()?.get(key.parse::<usize>().ok()?).copied()
        }
        object => serde_json::from_str::<HashMap<String, _>>(object).ok()?.remove(key),
    }
}
