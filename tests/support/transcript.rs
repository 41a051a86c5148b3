//! Builds transcripts as Claude Code writes them.

use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};

/// Monday, 2027-01-04, 12:00 UTC.
pub const T0: i64 = 1_799_064_000;
pub const OPUS: &str = "claude-opus-5-5";
pub const SONNET: &str = "claude-sonnet-5-5";

pub fn usage(input: u64, output: u64, cache_read: u64, cache_write: u64) -> Value {
    json!({
        "input_tokens": input,
        "output_tokens": output,
        "cache_read_input_tokens": cache_read,
        "cache_creation_input_tokens": cache_write,
    })
}

/// Records wait here until they are written. Each `at` is in seconds after [`T0`].
#[derive(Clone)]
pub struct Transcript {
    pub records: Vec<Value>,
    name: String,
    model: String,
    responses: u64,
}

impl Transcript {
    /// The name keeps its ids apart from those of other transcripts.
    pub fn new(name: &str) -> Self {
        Self { records: Vec::new(), name: name.to_owned(), model: OPUS.to_owned(), responses: 0 }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn model(self, model: &str) -> Self {
        Self { model: model.to_owned(), ..self }
    }

    pub fn record(mut self, at: i64, mut record: Value) -> Self {
        let time = DateTime::from_timestamp(T0 + at, 0).unwrap();
        record["timestamp"] = time.to_rfc3339_opts(SecondsFormat::Millis, true).into();
        record["sessionId"] = self.name.clone().into();
        self.records.push(record);
        self
    }

    /// Sets a field of the last record.
    pub fn with(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let last = self.records.last_mut().unwrap();
        *pointer.split('/').skip(1).fold(last, |part, key| &mut part[key]) = value.into();
        self
    }

    pub fn prompt(self, at: i64, text: &str) -> Self {
        self.record(at, json!({ "type": "user", "cwd": "/shop", "message": { "role": "user", "content": text } }))
    }

    /// A response that ends the turn.
    pub fn answer(self, at: i64, usage: Value) -> Self {
        self.response(at, json!({ "type": "text", "text": "Done." }), "end_turn", usage)
    }

    /// A response that calls a tool.
    pub fn call(self, at: i64, tool: &str, usage: Value) -> Self {
        let id = self.call_id(self.responses + 1);
        self.response(at, json!({ "type": "tool_use", "id": id, "name": tool, "input": {} }), "tool_use", usage)
    }

    /// Sets the input of the last call.
    pub fn input(mut self, input: Value) -> Self {
        self.records.last_mut().unwrap()["message"]["content"][0]["input"] = input;
        self
    }

    /// The last call fails.
    pub fn failure(mut self, at: i64) -> Self {
        self = self.result(at, "No");
        self.records.last_mut().unwrap()["message"]["content"][0]["is_error"] = true.into();
        self
    }

    /// The result of the last call.
    pub fn result(self, at: i64, output: &str) -> Self {
        let block = json!({ "type": "tool_result", "tool_use_id": self.call_id(self.responses), "content": output });
        self.record(at, json!({ "type": "user", "message": { "role": "user", "content": [block] } }))
    }

    /// Another record of the last response.
    pub fn again(self, at: i64, usage: Value) -> Self {
        let last = self.records.iter().rfind(|record| record["type"] == "assistant").unwrap().clone();
        self.record(at, last).with("/message/usage", usage)
    }

    /// A parent's note of how an agent ended.
    pub fn told(self, at: i64, agent: &str, status: &str) -> Self {
        let content = format!("<task-notification><task-id>{agent}</task-id><status>{status}</status>");
        self.record(at, json!({ "type": "queue-operation", "operation": "enqueue", "content": content }))
    }

    pub fn lines(&self) -> String {
        self.records.iter().map(|record| format!("{record}\n")).collect()
    }

    fn call_id(&self, number: u64) -> String {
        format!("toolu_{}_{number}", self.name)
    }

    fn response(mut self, at: i64, block: Value, stop: &str, usage: Value) -> Self {
        self.responses += 1;
        let (id, model) = (format!("msg_{}_{}", self.name, self.responses), &self.model);
        let message = json!({ "id": id, "model": model, "content": [block], "stop_reason": stop, "usage": usage });
        self.record(at, json!({ "message": message, "requestId": format!("req_{id}"), "type": "assistant" }))
    }
}
