//! From a record's fields to its meaning.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::record::*;
use super::schema::{Attachment, Block, Line, ModelUsage, ToolResult, Usage};
use super::skim::Text;
use crate::base::span::Millis;
use crate::base::tokens::{Counts, LARGEST_COUNT, Name};
use crate::base::{calendar, text};

const LONGEST_NAME: usize = 256;

pub fn decode(line: &Line) -> Record {
    let event = match line.kind.raw() {
        b"assistant" => Some(Event::Reply(reply(line))),
        b"user" => Some(Event::User(user(line))),
        b"system" => system(line),
        b"queue-operation" if line.operation == "enqueue" => notification(&line.content.first_text().decoded()),
        b"attachment" if line.attachment.source == "compact" => Some(compaction_call(line)),
        b"attachment" => attachment(&line.attachment),
        b"call-started" => Some(Event::CallStarted { id: id(line.started_call), name: name(line.started_tool) }),
        b"api-request" => request(line),
        b"ai-title" => Some(Event::Title(name(line.title), false)),
        b"custom-title" => Some(Event::Title(name(line.own_title), true)),
        b"cost-state" => cost_state(line),
        _ => None,
    };
    let event = event.unwrap_or(Event::Other);
    let original = !line.copied && !line.session.is_empty() && line.session == line.written_in;
    let has_directory = match &event {
        Event::User(user) => user.results.is_empty(),
        Event::Reply(reply) => reply.calls.is_empty(),
        _ => false,
    };
    Record {
        line: 0,
        at: timestamp(line.timestamp),
        copied: line.copied,
        original,
        sidechain: line.sidechain,
        directory: if has_directory { line.cwd.decoded().into() } else { Name::default() },
        event,
    }
}

pub(super) fn timestamp(text: Text) -> Option<Millis> {
    calendar::parse_timestamp(&text.decoded())
}

fn name(text: Text) -> Name {
    match text.raw() {
        b"" => Name::default(),
        raw if raw.len() <= LONGEST_NAME && text.is_plain() => Name::from_utf8(raw).unwrap_or_default(),
        _ => text::truncate(&text::clean(&text.decoded()), LONGEST_NAME).into(),
    }
}

fn id(text: Text) -> u64 {
    if text.is_plain() { id_hash_of_bytes(text.raw()) } else { id_hash(&text.decoded()) }
}

fn reply(line: &Line) -> Reply {
    let (message, usage) = (&line.message, &line.message.usage);
    let served = usage.iterations.iter().rfind(|step| step.kind == "message" || step.kind == "fallback_message");
    // Each step of a response is a request of its own, so their sum says nothing about prompt size.
    let prompt = counts(served.unwrap_or(usage)).prompt();
    let mut own = Spend { prompt, ..spend(message.model, usage, line) };
    if line.requested_model != message.model {
        own.labels.requested = name(line.requested_model);
    }
    let response_id = match message.id.raw() {
        b"" => record_id(line) | Reply::ANONYMOUS,
        _ => id(message.id) & !Reply::ANONYMOUS,
    };
    Reply {
        id: response_id,
        spend: own,
        extras: extras(line),
        stop: match message.stop_reason.raw() {
            b"" => Stop::Unstated,
            b"tool_use" | b"pause_turn" => Stop::GoesOn,
            _ => Stop::Final,
        },
        error: error(line),
        synthetic: message.model == "<synthetic>",
        has_text: message.content.blocks("text").next().is_some(),
        calls: message.content.blocks("tool_use").map(call).collect(),
    }
}

/// Their order is part of their ids in the ledger, so a new kind goes at the end.
fn extras(line: &Line) -> Vec<Spend> {
    let (message, steps) = (&line.message, &line.message.usage.iterations);
    let advisors = steps.iter().filter(|step| step.kind == "advisor_message");
    let before_fallback = &steps[..steps.iter().rposition(|step| step.kind == "fallback_message").unwrap_or(0)];
    // An attempt that was refused before any output is not billed.
    let attempts = before_fallback.iter().filter(|step| step.kind == "message" && step.output > 0);
    let billed = advisors.chain(attempts).map(|step| (step.model, step));
    let paused = message.paused.iter().map(|paused| (paused.model, &paused.usage));
    let price = |(model, usage): (Text, &Usage)| {
        let is_own_model = model.is_empty() || model == message.model;
        let mut extra = spend(if is_own_model { message.model } else { model }, usage, line);
        if is_own_model && line.requested_model != message.model {
            extra.labels.requested = name(line.requested_model);
        }
        extra
    };
    billed.chain(paused).map(price).collect()
}

fn record_id(line: &Line) -> u64 {
    xxh3_64_with_seed(line.uuid.raw(), id(line.timestamp))
}

fn counts(usage: &Usage) -> Counts {
    let split = &usage.lifetimes;
    Counts {
        input: usage.input,
        output: usage.output,
        cache_read: usage.cache_read,
        cache_write: usage.cache_write.max(split.five_minutes.saturating_add(split.one_hour)),
        cache_write_1h: split.one_hour,
        web_searches: usage.server_tools.web_searches,
    }
    .capped()
}

fn spend(model: Text, usage: &Usage, line: &Line) -> Spend {
    let labels = Labels {
        model: if model.is_empty() { "unknown".into() } else { name(model) },
        requested: Name::default(),
        branch: name(line.branch),
        skill: name(line.skill),
        mcp_server: name(line.mcp_server),
        fast: usage.speed == "fast",
        us_only: usage.region == "us",
    };
    let counts = counts(usage);
    Spend { labels, prompt: counts.prompt(), counts }
}

fn todo_state(status: Text) -> Option<TodoState> {
    TodoState::named(status.raw())
}

fn call(block: &Block) -> Call {
    let input = &block.input.value;
    let todo = match block.name.raw() {
        b"TodoWrite" => {
            Some(TodoChange::Replace(input.todos.iter().filter_map(|todo| todo_state(todo.status)).collect()))
        }
        b"TaskCreate" => Some(TodoChange::Create),
        b"TaskUpdate" => {
            input.task.decoded().parse().ok().zip(todo_state(input.status)).map(|(id, to)| TodoChange::Update(id, to))
        }
        _ => None,
    };
    let has_input = block.input.bytes.len() > "{}".len();
    let digest = has_input.then(|| xxh3_64_with_seed(block.input.bytes, xxh3_64(block.name.raw())) as u32);
    Call { id: id(block.id), name: name(block.name), todo, digest }
}

fn error(line: &Line) -> Option<Name> {
    let status = line.error_status.max(line.message.error_status);
    if status < 400 && ![line.error.value, line.api_error, line.message.error, line.message.api_error].contains(&true) {
        return None;
    }
    // Only the client's short word for the kind is kept, since a message could quote a prompt.
    let kind = str::from_utf8(line.error.bytes).ok().and_then(|kind| kind.strip_circumfix('"', '"'));
    let is_word = |kind: &&str| kind.len() <= 32 && kind.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let kind = kind.filter(is_word).filter(|kind| !matches!(*kind, "" | "unknown")).unwrap_or("API error");
    let kind = kind.replace('_', " ");
    Some(if status >= 400 { format!("{status} {kind}").into() } else { kind.into() })
}

fn request(line: &Line) -> Option<Event> {
    let is_conversation =
        ["repl_main_thread", "agent", "sdk"].iter().any(|start| line.request_source.starts_with(start))
            && !line.request_source.starts_with("agent_");
    (is_conversation && !line.request_digest.is_empty()).then(|| Event::Request(id(line.request_digest)))
}

fn edit(result: &ToolResult) -> Option<Edit> {
    let count = |sign| result.patch.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.starts_with(sign)).count();
    let (added, removed) = match result.kind.raw() {
        b"create" => (result.content.decoded().lines().count(), 0),
        _ if result.patch.is_empty() => return None,
        _ => (count("+"), count("-")),
    };
    Some(Edit { file: id(result.file) as u32, added: added as u64, removed: removed as u64 })
}

fn user(line: &Line) -> User {
    let content = &line.message.content;
    let results: Vec<_> = content.blocks("tool_result").map(|block| id(block.call)).collect();
    let text = content.first_text();
    let opens_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    let kind = if opens_with(&["[Request interrupted by user"]) {
        UserKind::Interrupt { by_system: line.by_system }
    } else if line.call_ended == "end_unknown" {
        UserKind::Resumed
    } else if !results.is_empty() {
        UserKind::Results { ends_turn: line.ends_turn }
    } else if opens_with(&["<command-name>", "<local-command-caveat>", "<bash-input>"]) {
        UserKind::LocalCommand
    } else if opens_with(&["<local-command-", "<bash-"]) {
        UserKind::LocalOutput
    } else if line.compact_summary || line.transcript_only {
        UserKind::Note
    } else if line.meta && !opens_with(&["<command-message>", "<task-notification>"]) {
        UserKind::Meta { has_origin: line.has_origin }
    } else {
        UserKind::Prompt { brief: line.brief }
    };
    let result = &line.tool_result;
    let completed_agent = (result.status == "completed" && !result.agent.is_empty()).then(|| id(result.agent));
    let permission = match line.permission.source {
        source if source.starts_with("user") => Permission::AfterDialog,
        source if source.is_empty() => Permission::Unstated,
        _ => Permission::Automatic,
    };
    let own_duration = result.milliseconds.or(result.seconds.map(|seconds| 1000.0 * seconds));
    User {
        kind,
        results,
        denied: line.denied,
        failed: content.blocks("tool_result").any(|block| block.is_error) || result.success == Some(false),
        failed_results: content
            .blocks("tool_result")
            .filter(|block| block.is_error)
            .map(|block| id(block.call))
            .collect(),
        edit: edit(result),
        permission,
        own_duration: own_duration.map(|duration| duration as Millis),
        searches: result.searches.min(LARGEST_COUNT),
        completed_agent,
        created_task: Some(result.task.id).filter(|id| !id.is_empty()).and_then(|id| id.decoded().parse().ok()),
        spawned: (result.status == "teammate_spawned").then(|| Box::new(teammate(result.team, result.teammate))),
    }
}

pub(super) fn teammate(team: Text, own_name: Text) -> Teammate {
    Teammate { team: name(team), name: name(own_name) }
}

fn attachment(attachment: &Attachment) -> Option<Event> {
    match attachment.kind.raw() {
        b"max_turns_reached" => Some(Event::TurnLimitReached),
        b"task_reminder" => {
            let tasks = attachment.tasks.iter().map(|task| task.id.decoded().parse().ok().zip(todo_state(task.status)));
            Some(Event::Tasks(tasks.flatten().collect()))
        }
        _ => None,
    }
}

fn cost_state(line: &Line) -> Option<Event> {
    let counts = |usage: &ModelUsage| {
        let ModelUsage { input, output, cache_read, cache_write, cache_write_1h, web_searches, .. } = *usage;
        Counts { input, output, cache_read, cache_write, cache_write_1h, web_searches }.capped()
    };
    Some(Event::CostState(CostState {
        is_org_priced: line.is_org_priced,
        start_time: line.counted_since.unwrap_or(0.0) as Millis,
        dollars: line.total_dollars.filter(|dollars| dollars.is_finite())?,
        models: line.model_usage.0.iter().map(|(model, usage)| (name(*model), counts(usage))).collect(),
    }))
}

fn system(line: &Line) -> Option<Event> {
    match line.subtype.raw() {
        b"turn_duration" => Some(Event::TurnDuration(line.duration? as Millis)),
        b"stop_hook_summary" => Some(Event::HooksRan),
        b"api_error" => Some(Event::Retry),
        b"compact_boundary" => {
            Some(Event::Compacted { tokens_after: line.compaction.tokens_after.map(|tokens| tokens as u64) })
        }
        _ => None,
    }
}

/// Nothing is read past the first status and its summary: the agent's own words follow them.
fn notification(text: &str) -> Option<Event> {
    let (head, rest) = text.split_once("<status>")?;
    let (status, rest) = rest.split_once("</status>")?;
    let summary = rest.trim_start().strip_prefix("<summary>").and_then(|rest| rest.split_once("</summary>"));
    let says = |words: &str| {
        summary.is_some_and(|(summary, _)| summary.rsplit('"').next().is_some_and(|end| end.contains(words)))
    };
    let outcome = match status.trim() {
        "completed" if says("waiting on its own background work") => Verdict::AwaitsOwnWork,
        "completed" => Verdict::Completed,
        "failed" => Verdict::Failed,
        "killed" | "stopped"
            if summary.is_some_and(|(summary, _)| summary.contains("before the previous session ended")) =>
        {
            Verdict::Orphaned
        }
        "killed" | "stopped" => Verdict::Killed,
        _ => return None,
    };
    let ids = head.split("<task-id>").skip(1).filter_map(|tagged| tagged.split_once("</task-id>"));
    Some(Event::Told(ids.map(|(id, _)| id_hash(id.trim())).collect(), outcome))
}

fn compaction_call(line: &Line) -> Event {
    match line.attachment.sent.model.raw() {
        b"" => Event::CompactionCame {
            id: record_id(line),
            spend: spend(Text::default(), &line.attachment.came.usage, line),
        },
        _ => Event::CompactionSent { model: name(line.attachment.sent.model) },
    }
}
