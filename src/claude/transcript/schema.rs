//! The fields that we read of Claude Code's records, under their names there.

use super::skim::{Field, Members, Skimmer, Spelt, Text, object};

object!(Line {
    b"type" => kind: Text<'a>,
    b"subtype" => subtype: Text<'a>,
    b"uuid" => uuid: Text<'a>,
    b"timestamp" => timestamp: Text<'a>,
    b"sessionId" => session: Text<'a>,
    b"session_id" => written_in: Text<'a>,
    b"version" => version: Text<'a>,
    b"aiTitle" => title: Text<'a>,
    b"customTitle" => own_title: Text<'a>,
    b"cwd" => cwd: Text<'a>,
    b"gitBranch" => branch: Text<'a>,
    b"requestedModel" => requested_model: Text<'a>,
    b"attributionSkill" => skill: Text<'a>,
    b"attributionMcpServer" => mcp_server: Text<'a>,
    b"message" => message: Message<'a>,
    b"isSidechain" => sidechain: bool,
    b"forkedFrom" => copied: bool,
    b"isMeta" => meta: bool,
    b"origin" => has_origin: bool,
    b"brief" => brief: bool,
    b"isCompactSummary" => compact_summary: bool,
    b"queueTranscriptOnly" => transcript_only: bool,
    b"interruptedBySystem" => by_system: bool,
    b"toolUseResult" => tool_result: ToolResult<'a>,
    b"toolEndsTurn" => ends_turn: bool,
    b"toolDenialBeforeRun" => denied: bool,
    b"toolCallEnded" => call_ended: Text<'a>,
    b"error" => error: Spelt<'a, bool>,
    b"isApiErrorMessage" => api_error: bool,
    b"apiErrorStatus" => error_status: u64,
    b"querySource" => request_source: Text<'a>,
    b"requestDigest" => request_digest: Text<'a>,
    b"durationMs" => duration: Option<f64>,
    b"compactMetadata" => compaction: Compaction<'a>,
    b"operation" => operation: Text<'a>,
    b"content" => content: Content<'a>,
    b"attachment" => attachment: Attachment<'a>,
    b"permissionDecision" => permission: Permission<'a>,
    b"toolUseId" => started_call: Text<'a>,
    b"name" => started_tool: Text<'a>,
    b"teamName" => team: Text<'a>,
    b"agentName" => teammate: Text<'a>,
    b"totalCostUSD" => total_dollars: Option<f64>,
    b"hasOrgPricedCost" => is_org_priced: bool,
    b"startTime" => counted_since: Option<f64>,
    b"modelUsage" => model_usage: Members<'a, ModelUsage<'a>>,
});

object!(Permission {
    b"source" => source: Text<'a>,
});

object!(ModelUsage {
    b"inputTokens" => input: u64,
    b"outputTokens" => output: u64,
    b"cacheReadInputTokens" => cache_read: u64,
    b"cacheCreationInputTokens" => cache_write: u64,
    b"cacheCreationEphemeral1hInputTokens" => cache_write_1h: u64,
    b"webSearchRequests" => web_searches: u64,
});

object!(Message {
    b"id" => id: Text<'a>,
    b"model" => model: Text<'a>,
    b"content" => content: Content<'a>,
    b"stop_reason" => stop_reason: Text<'a>,
    b"usage" => usage: Usage<'a>,
    b"pausedResponses" => paused: Vec<Message<'a>>,
    b"error" => error: bool,
    b"isApiErrorMessage" => api_error: bool,
    b"apiErrorStatus" => error_status: u64,
});

object!(Usage {
    b"input_tokens" => input: u64,
    b"output_tokens" => output: u64,
    b"cache_read_input_tokens" => cache_read: u64,
    b"cache_creation_input_tokens" => cache_write: u64,
    b"cache_creation" => lifetimes: Lifetimes<'a>,
    b"server_tool_use" => server_tools: ServerTools<'a>,
    b"speed" => speed: Text<'a>,
    b"inference_geo" => region: Text<'a>,
    b"iterations" => iterations: Vec<Usage<'a>>,
    b"type" => kind: Text<'a>,
    b"model" => model: Text<'a>,
});

object!(Lifetimes {
    b"ephemeral_5m_input_tokens" => five_minutes: u64,
    b"ephemeral_1h_input_tokens" => one_hour: u64,
});

object!(ServerTools {
    b"web_search_requests" => web_searches: u64,
});

object!(Block {
    b"type" => kind: Text<'a>,
    b"text" => text: Text<'a>,
    b"id" => id: Text<'a>,
    b"name" => name: Text<'a>,
    b"input" => input: Spelt<'a, ToolInput<'a>>,
    b"tool_use_id" => call: Text<'a>,
    b"is_error" => is_error: bool,
    b"content" => result: Spelt<'a, bool>,
});

object!(ToolInput {
    b"todos" => todos: Vec<ToolInput<'a>>,
    b"taskId" => task: Text<'a>,
    b"status" => status: Text<'a>,
});

object!(ToolResult {
    b"agentId" => agent: Text<'a>,
    b"name" => teammate: Text<'a>,
    b"team_name" => team: Text<'a>,
    b"searchCount" => searches: u64,
    b"durationMs" => milliseconds: Option<f64>,
    b"durationSeconds" => seconds: Option<f64>,
    b"type" => kind: Text<'a>,
    b"filePath" => file: Text<'a>,
    b"content" => content: Text<'a>,
    b"structuredPatch" => patch: Vec<Hunk<'a>>,
    b"success" => success: Option<bool>,
    b"task" => task: Task<'a>,
    b"status" => status: Text<'a>,
});

object!(Hunk {
    b"lines" => lines: Vec<Text<'a>>,
});

object!(Task {
    b"id" => id: Text<'a>,
    b"status" => status: Text<'a>,
});

object!(Compaction {
    b"postTokens" => tokens_after: Option<f64>,
});

object!(Attachment {
    b"type" => kind: Text<'a>,
    b"content" => tasks: Vec<Task<'a>>,
    b"source" => source: Text<'a>,
    b"sent" => sent: Message<'a>,
    b"came" => came: Message<'a>,
});

/// A message's content; plain text counts as one text block.
#[derive(Default)]
pub struct Content<'a>(pub Vec<Block<'a>>);

impl<'a> Content<'a> {
    pub fn blocks(&self, kind: &'static str) -> impl Iterator<Item = &Block<'a>> {
        self.0.iter().filter(move |block| block.kind == kind)
    }

    pub fn first_text(&self) -> Text<'a> {
        self.blocks("text").next().map_or_default(|block| block.text)
    }
}

impl<'a> Field<'a> for Content<'a> {
    fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()> {
        if json.peek()? != b'"' {
            return self.0.read(json);
        }
        self.0 = vec![Block { kind: Text::word("text"), ..Block::default() }];
        self.0[0].text.read(json)
    }
}
