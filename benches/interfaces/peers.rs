//! Other programs that read the same files. They are given all that they would otherwise download.

use std::path::Path;
use std::process::Command;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use crate::support::{Home, OPUS, SONNET};

/// ccusage-statusline-rs with no state but a fresh list of prices. Ours is short, which is in its favour.
pub fn cold_status_line(home: &Home, program: &Path) -> Command {
    let _ = std::fs::remove_dir_all(home.path("peer"));
    let price = json!({ "input_cost_per_token": 4e-6, "output_cost_per_token": 2e-5 });
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let prices = json!({ "timestamp": now, "models": { OPUS: price, SONNET: price } });
    let list = home.write("peer/ccusage-statusline-rs/claude/pricing.json", prices.to_string());
    #[cfg(unix)]
    for folder in list.ancestors().skip(1).take(3) {
        std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    }
    let elements = ["model", "block_cost", "context", "directory", "git_branch"];
    let config = json!({ "version": 3, "enabled_elements": elements });
    home.write("claude/ccusage-statusline-config.json", config.to_string());
    let mut command = home.program(program);
    command.env("XDG_RUNTIME_DIR", list.ancestors().nth(3).unwrap());
    command
}

pub fn daily(home: &Home, program: &Path) -> Command {
    let mut command = home.program(program);
    command.args(["daily", "--json", "--offline"]);
    command
}

pub fn compare_tokens(ours: &str, theirs: &str) {
    let [ours, theirs] = [ours, theirs].map(|json| serde_json::from_str::<Value>(json).unwrap());
    let theirs = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens"]
        .map(|key| theirs["totals"][key].to_string());
    let ours = ["input", "output", "cache_read", "cache_write"].map(|key| ours["total"]["tokens"][key].to_string());
    println!("  tokens: {} here, {} in ccusage", ours.join(" "), theirs.join(" "));
}
