//! The pipes to one plugin's process. A thread does all that can block, so that we only ever wait
//! on a channel, with a deadline.

use std::io::{self, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::protocol::{self, Reply};
use crate::base::budget::Budget;
use crate::base::platform::Tree;
use crate::providers::jobs;

const WAIT_PERCENT: u32 = 75;
/// A long scan can use up the shared deadline; a plugin is still worth this much.
const GRACE: Duration = Duration::from_millis(25);
/// A plugin that had less than this was cut short, not hung.
const FAIR_CHANCE: Duration = Duration::from_millis(100);
const UNLIMITED_PATIENCE: Duration = Duration::from_secs(2);

pub struct Fault {
    pub cause: String,
    pub hung: bool,
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self { cause, hung: false }
    }
}

pub struct Link {
    requests: Sender<Vec<u8>>,
    replies: Receiver<Result<Reply, String>>,
    /// Set until the process is reaped, after which its id could be anybody's.
    process: Arc<Mutex<Option<Tree>>>,
    budget: Budget,
    sent: Option<Instant>,
    waited: Duration,
}

impl Link {
    pub fn start(budget: Budget) -> Self {
        let ((requests, inbox), (outbox, replies)) = (mpsc::channel(), mpsc::channel());
        let process = Arc::new(Mutex::new(None));
        let shared = process.clone();
        // If no thread starts, its channels close and the first `receive` says so.
        let _ = std::thread::Builder::new().spawn(move || {
            let cause = converse(&inbox, &outbox, &shared).unwrap_or_else(|error| format!("cannot start: {error}"));
            outbox.send(Err(cause))
        });
        Self { requests, replies, process, budget: budget.first(WAIT_PERCENT), sent: None, waited: Duration::ZERO }
    }

    pub fn is_busy(&self) -> bool {
        self.sent.is_some()
    }

    /// A run without a budget waits for each step of a long fold anew.
    pub fn renew_patience(&mut self) -> Result<(), Fault> {
        if !self.budget.is_limited() {
            self.waited = Duration::ZERO;
        }
        Ok(())
    }

    pub fn send(&mut self, request: &impl Serialize) -> Result<(), Fault> {
        let _ = self.requests.send(protocol::encode(request).map_err(|error| error.to_string())?);
        self.sent = Some(Instant::now());
        Ok(())
    }

    pub fn receive(&mut self) -> Result<Reply, Fault> {
        let sent = self.sent.take().unwrap_or_else(Instant::now);
        let own_share = |share: Duration| share.saturating_sub(self.waited + sent.elapsed());
        let patience = self.budget.left_or(own_share(UNLIMITED_PATIENCE)).max(own_share(GRACE));
        let began = Instant::now();
        let reply = self.replies.recv_timeout(patience);
        self.waited += began.elapsed();
        match reply {
            Ok(reply) => {
                self.sent = matches!(reply, Ok(Reply::Need(_))).then(Instant::now);
                Ok(reply?)
            }
            Err(mpsc::RecvTimeoutError::Disconnected) => Err("cannot start".to_owned().into()),
            Err(mpsc::RecvTimeoutError::Timeout) => {
                Err(Fault { cause: "timed out".to_owned(), hung: self.waited.max(sent.elapsed()) >= FAIR_CHANCE })
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.process.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(Tree::kill);
    }
}

/// Returns why the conversation ended.
fn converse(
    inbox: &Receiver<Vec<u8>>,
    outbox: &Sender<Result<Reply, String>>,
    process: &Mutex<Option<Tree>>,
) -> io::Result<String> {
    let replace = |tree| std::mem::replace(&mut *process.lock().unwrap_or_else(PoisonError::into_inner), tree);
    let mut child = jobs::helper(super::child::COMMAND)?.spawn()?;
    replace(Some(Tree::of(&child)));
    let ended = relay(&mut child, inbox, outbox);
    replace(None).iter().for_each(Tree::kill);
    let status = child.wait()?;
    Ok(match ended {
        Err(error) if error.kind() == io::ErrorKind::InvalidData => "sent a reply that makes no sense".to_owned(),
        _ => format!("{} ({status})", if status.code().is_some() { "exited" } else { "crashed" }),
    })
}

fn relay(child: &mut Child, inbox: &Receiver<Vec<u8>>, outbox: &Sender<Result<Reply, String>>) -> io::Result<()> {
    let (Some(to_child), Some(from_child)) = (&mut child.stdin, &mut child.stdout) else { return Ok(()) };
    let mut from_child = BufReader::new(from_child);
    for request in inbox {
        to_child.write_all(&request)?;
        let Some(reply) = protocol::read_reply(&mut from_child)? else { break };
        let _ = outbox.send(Ok(reply));
    }
    Ok(())
}
