//! Seeded sessions of different shapes.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use fastrand::Rng;
use serde_json::json;

use crate::mix::{Mix, Writer};
use crate::support::{Home, OPUS, SONNET, T0, Transcript, usage};

const TOOLS: [&str; 5] = ["Bash", "Read", "Edit", "Grep", "Write"];
const WORDS: [&str; 12] = [
    "let",
    "order",
    "=",
    "\"paid\"",
    "{\n\t",
    "}\n",
    "refund(total)",
    "größe",
    "C:\\shop",
    "return",
    "// ✓\n",
    "customer_id",
];
const DAY: i64 = 86_400;

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    main_calls: u64,
    agents: u64,
    agent_calls: u64,
    /// The mean size of a tool's output.
    output_bytes: usize,
    other_projects: u64,
    /// Spread over sixty days, each with the same shape.
    other_sessions: u64,
    mix: Mix,
}

const TYPICAL: Shape = Shape {
    name: "typical",
    main_calls: 600,
    agents: 20,
    agent_calls: 80,
    output_bytes: 2500,
    other_projects: 50,
    other_sessions: 0,
    mix: Mix::Bare,
};
const REAL: Shape = Shape { name: "real", main_calls: 900, output_bytes: 3850, mix: Mix::Progress, ..TYPICAL };
const REAL_NEW: Shape = Shape { name: "real-new", output_bytes: 150, mix: Mix::Requests, ..TYPICAL };

pub const SHAPES: [Shape; 13] = [
    Shape { name: "small", main_calls: 40, agents: 0, ..TYPICAL },
    TYPICAL,
    Shape { name: "tenfold", main_calls: 6000, agents: 200, other_projects: 500, ..TYPICAL },
    REAL,
    REAL_NEW,
    Shape { name: "tiny-records", main_calls: 100_000, agent_calls: 2000, output_bytes: 2, ..TYPICAL },
    Shape { name: "long-lines", main_calls: 60, agent_calls: 3, output_bytes: 1 << 20, ..TYPICAL },
    Shape { name: "many-agents", agents: 2000, agent_calls: 30, ..TYPICAL },
    Shape { name: "many-projects", other_projects: 1000, ..TYPICAL },
    Shape { name: "one-file", main_calls: 155_000, agents: 0, ..TYPICAL },
    Shape { name: "history", main_calls: 186, agents: 3, agent_calls: 40, other_sessions: 999, ..TYPICAL },
    Shape { name: "real-history", main_calls: 80, agents: 2, agent_calls: 20, other_sessions: 199, ..REAL },
    Shape { name: "real-new-history", main_calls: 40, agents: 2, agent_calls: 20, other_sessions: 199, ..REAL_NEW },
];

pub struct Generator {
    random: Rng,
    shape: Shape,
    text: String,
    serial: u64,
}

impl Generator {
    pub fn new(shape: Shape, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let words: Vec<_> = (0..shape.output_bytes.max(10_000)).filter_map(|_| random.choice(WORDS)).collect();
        Self { random, shape, text: words.join(" "), serial: 0 }
    }

    pub fn fill(&mut self, home: &mut Home) {
        // Peers skip what is old by the real clock, so the session has to be today's.
        home.now = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - T0;
        let latest = home.now - 600;
        self.session(home, &home.main_path(), latest, true);
        for number in 0..self.shape.other_projects {
            std::fs::create_dir(home.path(format!("claude/projects/-project-{number}"))).unwrap();
        }
        for number in 0..self.shape.other_sessions {
            let project = number % self.shape.other_projects;
            let main = home.path(format!("claude/projects/-project-{project}/{:032x}.jsonl", self.random.u128(..)));
            let end = latest - self.random.i64(0..60 * DAY);
            self.session(home, &main, end, false);
        }
    }

    /// One more call in main and in the newest agent.
    pub fn advance(&mut self, home: &mut Home) {
        home.now += 1;
        let agent = self.shape.agents.checked_sub(1).map(|last| home.agent_path(&format!("a{last}")));
        for path in agent.into_iter().chain([home.main_path()]) {
            home.append(path, self.call(home.now, OPUS).lines());
        }
    }

    fn session(&mut self, home: &Home, main: &Path, end: i64, is_open: bool) {
        let Shape { main_calls, agents, agent_calls, .. } = self.shape;
        self.transcript(home, main, OPUS, main_calls, end, is_open);
        for number in 0..agents {
            let path = main.with_extension("").join(format!("subagents/agent-a{number}.jsonl"));
            let meta = json!({ "description": format!("Check part {number} of the shop"), "agentType": "Explore" });
            home.write(path.with_extension("meta.json"), meta.to_string());
            let (model, later) = ([OPUS, SONNET][number as usize % 2], (agents - 1 - number) as i64);
            self.transcript(home, &path, model, agent_calls, end - 20 * later, is_open && later == 0);
        }
    }

    fn transcript(&mut self, home: &Home, path: &Path, model: &str, calls: u64, end: i64, is_open: bool) {
        let mut lines = String::new();
        for number in 0..calls {
            let at = end - 4 * (calls - number) as i64;
            if number % 50 == 0 {
                lines += &Transcript::new("prompt").prompt(at - 1, "Go on with the next part.").lines();
            }
            lines += &self.call(at, model).lines();
            if lines.len() > 1 << 20 {
                home.append(path, std::mem::take(&mut lines));
            }
        }
        if !is_open {
            lines += &self.fresh(model).answer(end, usage(3, 200, 50_000, 700)).lines();
        }
        home.append(path, lines);
        if end < home.now - DAY {
            File::open(path).unwrap().set_modified(UNIX_EPOCH + Duration::from_secs((T0 + end) as u64)).unwrap();
        }
    }

    fn fresh(&mut self, model: &str) -> Transcript {
        self.serial += 1;
        Transcript::new(&format!("{:020}", self.serial)).model(model)
    }

    /// A response in two records, and its tool's result, which the client writes twice.
    fn call(&mut self, at: i64, model: &str) -> Transcript {
        let (fresh, random) = (self.fresh(model), &mut self.random);
        let (input, read, written) = (random.u64(1..50), random.u64(20_000..180_000), random.u64(..4000));
        let called = fresh.call(at, random.choice(TOOLS).unwrap(), usage(input, 1, read, written));
        let called = called.again(at + 1, usage(input, random.u64(20..900), read, written));
        let mut writer = Writer { random, text: &self.text };
        let output = writer.prose(self.shape.output_bytes);
        let mut call = called.result(at + 2, output.as_str().unwrap()).with("/toolUseResult/stdout", output);
        call.records = writer.surround(self.shape.mix, call.records);
        call
    }
}
