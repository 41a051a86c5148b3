//! The records that real clients write around a tool call, in the shares of bytes that real files have.

use fastrand::Rng;
use serde_json::{Map, Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Mix {
    /// Only the records that are counted, with only the fields that are read.
    Bare,
    /// Clients up to 2.1.235: `user` 49%, `progress` 37%, `assistant` 13%.
    Progress,
    /// Short sessions of 2.1.358: `attachment` 44%, `api-request-shape` 25%, `assistant` 11%, blobs 9%, requests 5%.
    Requests,
}

pub struct Writer<'a> {
    pub random: &'a mut Rng,
    pub text: &'a str,
}

impl Writer<'_> {
    /// A piece of text with this mean length.
    pub fn prose(&mut self, mean: usize) -> Value {
        let start = self.text.floor_char_boundary(self.random.usize(..self.text.len() / 2));
        self.text[start..self.text.floor_char_boundary(start + self.random.usize(..2 * mean))].into()
    }

    /// `call` is a response in two records, and its tool's result.
    pub fn surround(&mut self, mix: Mix, mut call: Vec<Value>) -> Vec<Value> {
        if mix == Mix::Bare {
            return call;
        }
        let (at, session) = (call[0]["timestamp"].clone(), self.hex(36));
        let mut others = Vec::new();
        call[..2].iter_mut().for_each(|reply| self.complete_reply(reply));
        if mix == Mix::Progress {
            others.extend((0..self.random.usize(3..8)).map(|_| self.progress(&call[0])));
        } else {
            self.requests(&mut others);
        }
        let in_envelope = |mut record: Value| {
            record.as_object_mut().unwrap().entry("timestamp").or_insert(at.clone());
            if record["type"].as_str().is_some_and(|kind| kind.starts_with("api-")) {
                record["sessionId"] = session.clone();
                return record;
            }
            let head = json!({ "parentUuid": self.hex(36), "isSidechain": false });
            let tail = json!({
                "uuid": self.hex(36), "userType": "external", "entrypoint": "cli", "cwd": "/shop",
                "sessionId": session, "version": "2.1.358", "gitBranch": "main",
            });
            let members = |part: Value| serde_json::from_value::<Map<_, _>>(part).unwrap();
            [head, record, tail].into_iter().flat_map(members).collect()
        };
        call.splice(2..2, others);
        call.into_iter().map(in_envelope).collect()
    }

    fn hex(&mut self, digits: usize) -> Value {
        String::from_iter((0..digits).map(|_| self.random.digit(16))).into()
    }

    fn complete_reply(&mut self, reply: &mut Value) {
        let message = &mut reply["message"];
        message["content"][0]["input"] = json!({ "command": self.prose(120), "description": "Run the tests" });
        let written = message["usage"]["cache_creation_input_tokens"].clone();
        let usage = json!({
            "server_tool_use": { "web_search_requests": 0, "web_fetch_requests": 0 },
            "service_tier": "standard",
            "cache_creation": { "ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": written },
            "inference_geo": "", "iterations": [], "speed": "standard",
        });
        message["usage"].as_object_mut().unwrap().extend(usage.as_object().unwrap().clone());
        (message["type"], message["role"], message["stop_sequence"]) =
            ("message".into(), "assistant".into(), ().into());
        (reply["requestRef"], reply["effort"], reply["madeBy"]) = (self.hex(36), "medium".into(), "model".into());
    }

    /// A hook's note, a shell's output so far, or an agent's whole message.
    fn progress(&mut self, reply: &Value) -> Value {
        let data = match self.random.u8(..4) {
            0 => json!({ "type": "hook_progress", "hookEvent": "PostToolUse", "hookName": "PostToolUse:Read" }),
            1 => json!({ "type": "bash_progress", "output": self.prose(200), "fullOutput": self.prose(600) }),
            _ => {
                json!({ "message": reply, "normalizedMessages": [], "type": "agent_progress", "prompt": self.prose(350) })
            }
        };
        json!({ "type": "progress", "data": data, "toolUseID": self.hex(30), "parentToolUseID": self.hex(30) })
    }

    fn requests(&mut self, records: &mut Vec<Value>) {
        let attachment = |body: Value, rendered: Value| json!({ "attachment": body, "type": "attachment", "rendered": [{ "content": rendered }], "renderedRole": "system" });
        let list = |count, item: &mut dyn FnMut() -> Value| Value::from_iter((0..count).map(|_| item()));
        // The prompt and the tools are written again for each new conversation, of which short sessions have many.
        if self.random.u8(..7) == 0 {
            let tools = list(13, &mut || self.tool());
            let prompt =
                json!({ "type": "prompt_snapshot", "systemPrompt": list(10, &mut || self.prose(700)), "tools": tools });
            let skills =
                json!({ "type": "skill_listing", "content": self.prose(6000), "names": list(13, &mut || self.hex(9)) });
            records.extend([attachment(prompt, "".into()), attachment(skills, self.prose(6000))]);
            records
                .push(json!({ "type": "api-request-shape", "shapeHash": self.hex(64), "shape": { "tools": tools } }));
        }
        records.push(attachment(json!({ "type": "edited_text_file", "snippet": self.prose(700) }), self.prose(800)));
        let message =
            json!({ "role": "user", "content": list(3, &mut || json!({ "type": "text", "text": self.prose(550) })) });
        records.push(json!({ "type": "api-request-blob", "hash": self.hex(64), "message": message }));
        records.push(json!({
            "type": "api-request", "id": self.hex(36), "querySource": "repl_main_thread", "shapeHash": self.hex(64),
            "params": { "betas": list(9, &mut || self.hex(28)), "max_tokens": 128_000, "thinking": { "type": "adaptive" } },
            "tail": list(3, &mut || self.hex(64)),
            "cacheControl": list(4, &mut || json!({ "path": ["system", 1], "value": { "type": "ephemeral" } })),
            "requestDigest": self.hex(64),
        }));
    }

    fn tool(&mut self) -> Value {
        let property = |_| (self.hex(8).to_string(), json!({ "description": self.prose(130), "type": "string" }));
        let schema = json!({ "type": "object", "properties": Value::from_iter((0..8).map(property)) });
        json!({ "name": self.hex(8), "description": self.prose(1450), "input_schema": schema })
    }
}
