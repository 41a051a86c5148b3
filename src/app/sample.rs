//! A made-up session, written in Claude Code's formats to a temporary folder and read like any other.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::assemble::{Assembled, WithoutPrices};
use crate::app::setup::Setup;
use crate::base::calendar;
use crate::base::span::{self, MINUTE, Millis, SECOND};
use crate::claude::Hook;
use crate::providers::git::Repository;
use crate::providers::jobs::GitStatus;

const SESSION: &str = "5e55104a-0c3d-4b7e-9a41-2f6d8c1e7b90";
const OPUS: &str = "claude-opus-5-5";
const SONNET: &str = "claude-sonnet-5-5";
const HAIKU: &str = "claude-haiku-4-5";

enum End {
    Answer,
    Error,
    /// A tool, and the key and the value of its input.
    Calling(&'static str, &'static str, &'static str),
    Failing,
}

/// From and to, in minutes before now; the model; how many replies; how it ends.
type Turn = (i64, i64, &'static str, u64, End);

const MAIN: [Turn; 3] = [
    (96, 71, OPUS, 24, End::Answer),
    (55, 33, OPUS, 20, End::Answer),
    (24, 0, OPUS, 14, End::Calling("Agent", "description", "Build the refund endpoint")),
];
/// Each with its description, type and parent.
const AGENTS: [(&str, &str, Option<usize>, Turn); 5] = [
    ("Map the checkout flow", "Explore", None, (90, 78, HAIKU, 30, End::Answer)),
    ("Review the payment plan", "reviewer", None, (52, 41, OPUS, 12, End::Answer)),
    ("Migrate the order tables", "general-purpose", None, (40, 36, SONNET, 6, End::Error)),
    (
        "Build the refund endpoint",
        "general-purpose",
        None,
        (21, 0, SONNET, 36, End::Calling("Edit", "file_path", "src/refunds.ts")),
    ),
    ("Run the integration tests", "tester", Some(3), (9, 3, HAIKU, 10, End::Failing)),
];

/// The folder has to outlive the result.
pub fn assemble(mut setup: Setup) -> anyhow::Result<(Assembled, TempDir)> {
    let folder = tempfile::Builder::new().prefix("status-line-").tempdir()?;
    let (now, project) = (setup.env.clock.now, folder.path().join("projects/shop"));
    let (main, agents) = (project.join(format!("{SESSION}.jsonl")), project.join(SESSION).join("subagents"));
    fs::create_dir_all(&agents)?;
    write(&main, "main", &MAIN, now)?;
    for (number, (description, kind, parent, turn)) in AGENTS.into_iter().enumerate() {
        let meta = json!({ "description": description, "agentType": kind, "parentAgentId": parent.map(agent_id) });
        fs::write(agents.join(format!("agent-{}.meta.json", agent_id(number))), meta.to_string())?;
        write(&agents.join(format!("agent-{}.jsonl", agent_id(number))), &agent_id(number), &[turn], now)?;
    }
    fs::create_dir(folder.path().join("sessions"))?;
    let other = json!({
        "sessionId": "0b106a11-5d2e-4c8f-b3a7-9e41c6d2f058",
        "cwd": "/projects/blog",
        "status": "waiting",
        "waitingFor": "permission prompt",
        "statusUpdatedAt": now - 4 * MINUTE,
    });
    fs::write(folder.path().join(format!("sessions/{}.json", std::process::id())), other.to_string())?;
    setup.env.session_files_in(folder.path());
    let setup = setup.storing_nothing();
    let hook = Hook::new(input(&main, now / SECOND));
    let sample = Assembled::live(&setup, hook, setup.start_plugins(), WithoutPrices::UseBuiltin);
    let status = GitStatus {
        staged: 2,
        modified: 3,
        changed: 5,
        added: Some(412),
        removed: Some(57),
        ahead: Some(1),
        behind: Some(0),
        ..GitStatus::default()
    };
    sample.data.on_demand.repository.get_or_init(|| {
        Some(Repository { root: project.clone(), folder: project, branch: Some("refunds".to_owned()) })
    });
    sample.data.on_demand.git_status.get_or_init(|| Some(status));
    let mut limits = (sample.data.on_demand.deferred.limits)();
    limits.five_hour.iter_mut().for_each(|limit| limit.full_at = Some(span::seconds(now + 50 * MINUTE)));
    sample.data.on_demand.limits.get_or_init(|| limits);
    Ok((sample, folder))
}

fn agent_id(number: usize) -> String {
    format!("a{number}")
}

fn write(path: &Path, name: &str, turns: &[Turn], now: Millis) -> std::io::Result<()> {
    let mut lines = String::new();
    let mut add = |kind: &str, at: Millis, message: Value| {
        let error = (message["apiErrorStatus"] == 429).then_some("rate_limit");
        let timestamp = calendar::format_timestamp(at);
        lines += &format!("{}\n", json!({ "type": kind, "timestamp": timestamp, "message": message, "error": error }));
    };
    let mut context = 14_000;
    for (from, to, model, replies, end) in turns {
        let (start, length) = (now - from * MINUTE, (from - to) * MINUTE - 20 * SECOND);
        add("user", start, json!({ "content": "Go on." }));
        for reply in 1..=*replies {
            let (id, written) = (format!("{name}-{from}-{reply}"), 900 + reply * 577 % 1700);
            let (read, written) = if context == 14_000 { (0, context + written) } else { (context, written) };
            context = read + written;
            let usage = json!({
                "input_tokens": 40 + reply * 131 % 300,
                "output_tokens": 300 + reply * 419 % 1100,
                "cache_read_input_tokens": read,
                "cache_creation_input_tokens": written,
            });
            let mut message = json!({ "id": id, "model": model, "usage": usage, "stop_reason": "tool_use" });
            let has_failed = matches!(end, End::Failing) && reply + 6 >= *replies;
            match end {
                End::Failing if has_failed => message["content"] = call(&id, "Bash", json!({ "command": "npm test" })),
                _ if reply < *replies => {
                    let todos = ["completed", "completed", "completed", "in_progress", "pending"]
                        .map(|status| json!({ "status": status }));
                    let tool = if reply == 1 && name == "main" { "TodoWrite" } else { "Grep" };
                    message["content"] = call(&id, tool, json!({ "todos": todos, "pattern": id }));
                }
                End::Answer => message["stop_reason"] = "end_turn".into(),
                End::Error => {
                    (message["stop_reason"], message["apiErrorStatus"]) = ("stop_sequence".into(), 429.into())
                }
                End::Calling(tool, key, value) => message["content"] = call(&id, tool, json!({ *key: value })),
                End::Failing => {}
            }
            let at = start + length * reply as Millis / *replies as Millis;
            add("assistant", at, message);
            if has_failed && reply < *replies {
                add(
                    "user",
                    at + SECOND,
                    json!({ "content": [{ "type": "tool_result", "tool_use_id": id, "is_error": true }] }),
                );
            }
        }
    }
    fs::write(path, lines)
}

fn call(id: &str, tool: &str, input: Value) -> Value {
    json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }])
}

fn input(main: &Path, now: i64) -> Value {
    let task = |number| json!({ "id": agent_id(number), "type": "local_agent", "tokenSamples": [3, 5, 9, 14, 16, 23] });
    json!({
        "session_id": SESSION,
        "transcript_path": main.to_string_lossy(),
        "cwd": "/projects/shop",
        "workspace": { "current_dir": "/projects/shop", "project_dir": "/projects/shop" },
        "model": { "id": OPUS, "display_name": "Opus 5.5" },
        "cost": { "total_cost_usd": 4.21, "total_lines_added": 412, "total_lines_removed": 57 },
        "context_window": { "context_window_size": 200_000, "total_input_tokens": 116_000, "used_percentage": 58 },
        "effort": { "level": "high" },
        "vim": { "mode": "INSERT" },
        "pr": { "number": 128, "url": "https://example.com/shop/pull/128", "review_state": "pending" },
        "prompt_cache": { "warm": true, "caching_observed": true, "ttl": "5m", "expires_at": now + 270, "hit_ratio": 0.96 },
        "rate_limits": {
            "five_hour": { "used_percentage": 64, "resets_at": now + 8100 },
            "seven_day": { "used_percentage": 31, "resets_at": now + 367_200 },
        },
        "columns": 100,
        "tasks": [task(3), task(4)],
    })
}
