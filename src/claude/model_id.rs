//! The many spellings of one model's id at gateways and clouds.

const FAMILIES: [&str; 5] = ["opus", "sonnet", "haiku", "fable", "mythos"];
/// Bedrock charges more for an id that keeps requests in one of these regions.
const BEDROCK_REGIONS: [&str; 5] = ["us.", "eu.", "au.", "jp.", "apac."];

pub fn without_window(id: &str) -> &str {
    id.trim_suffix("[1m]")
}

/// Without a gateway's route or an ARN's account.
pub fn without_route(id: &str) -> &str {
    let id = without_window(id);
    id.rsplit_once('/').map_or(id, |(_, id)| id)
}

/// Without the provider's prefix, the date, the version suffix and `[1m]`.
pub fn bare(id: &str) -> &str {
    let is_date = |text: &str| text.len() == 8 && text.starts_with("20") && is_number(text);
    let id = without_route(id);
    let (id, on_bedrock) = id.split_once("anthropic.").map_or((id, false), |(_, id)| (id, true));
    let on_vertex = id.rsplit_once('@').filter(|(_, version)| is_date(version) || *version == "default");
    let id = on_vertex.map_or(id, |(id, _)| id);
    // Elsewhere `-v3` is part of a model's name.
    let is_version = |version: &str| match version.split_once(':') {
        Some((major, minor)) => is_number(major) && is_number(minor),
        None => is_number(version) && (on_bedrock || on_vertex.is_some()),
    };
    let id = id.rsplit_once("-v").filter(|(_, version)| is_version(version)).map_or(id, |(id, _)| id);
    id.rsplit_once('-').filter(|(_, date)| is_date(date)).map_or(id, |(id, _)| id)
}

/// A Claude model's id as Anthropic spells it, without a date. Any other id comes back [`bare`].
pub fn canonical(id: &str) -> String {
    let id = id.trim().to_lowercase();
    claude(bare(&id)).map_or_else(|| bare(&id).to_owned(), |model| model.to_string())
}

pub fn is_claude(id: &str) -> bool {
    id.to_lowercase().contains("claude")
}

/// Whether the input's id, which can be an alias or an ARN that names no model, is another vendor's.
pub fn is_other_vendors(id: &str) -> bool {
    let id = id.to_lowercase();
    !is_claude(&id)
        && !id.starts_with("arn:")
        && id != "default"
        && !FAMILIES.iter().any(|family| id.starts_with(family))
}

/// Whether it is a Bedrock id with a regional premium, which began with the models of version 4.5.
pub fn has_regional_premium(id: &str) -> bool {
    let is_regional =
        |region: &&str| without_route(id).strip_prefix(region).is_some_and(|rest| rest.starts_with("anthropic."));
    BEDROCK_REGIONS.iter().any(is_regional)
        && claude(bare(id)).is_some_and(|model| (model.major, model.minor) >= (4, 5))
}

struct Claude<'a> {
    family: &'a str,
    major: u32,
    minor: u32,
}

impl std::fmt::Display for Claude<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { family, major, minor } = *self;
        let version = if minor == 0 { major.to_string() } else { format!("{major}-{minor}") };
        // Up to version 3, Anthropic put the version first.
        if major < 4 {
            write!(formatter, "claude-{version}-{family}")
        } else {
            write!(formatter, "claude-{family}-{version}")
        }
    }
}

/// Every word has to be understood: an id with any other may well have another price.
fn claude(id: &str) -> Option<Claude<'_>> {
    let words = id.split(['-', '.', '_', ':']).filter(|word| !word.is_empty());
    let mut words = words.skip_while(|word| matches!(*word, "anthropic" | "databricks"));
    words.next().filter(|word| *word == "claude")?;
    let (mut family, mut version) = (None, Vec::new());
    while let Some(word) = words.next() {
        match word {
            "latest" | "thinking" | "beta" => {}
            _ if FAMILIES.contains(&word) && family.is_none() => family = Some(word),
            // A date is either one word or three.
            _ if word.len() == 8 && word.starts_with("20") && is_number(word) => {}
            _ if word.len() == 4 && word.starts_with("20") && is_number(word) => _ = words.nth(1)?,
            _ if word.len() <= 2 && version.len() < 2 => version.push(word.parse().ok()?),
            _ => return None,
        }
    }
    Some(Claude { family: family?, major: *version.first()?, minor: version.get(1).copied().unwrap_or(0) })
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[test]
fn only_decoration_is_removed_from_an_id() {
    let decorated = [
        "eu.anthropic.claude-opus-4-5-20251101-v1:0",
        "arn:aws:bedrock:eu-west-1:1:inference-profile/global.anthropic.claude-opus-4-5-v1",
        "claude-opus-4-5@20251101",
        "publishers/anthropic/models/claude-opus-4-5",
        "anthropic/claude-opus-4-5[1m]",
        "anthropic/claude-4.5-opus-20251124:thinking",
        "Claude-Opus-4.5-2025-11-01",
        "anthropic--claude-4.5-opus",
        "databricks-claude-opus-4-5",
    ];
    assert_eq!(decorated.map(canonical), ["claude-opus-4-5"; 9]);
    assert_eq!(["claude-haiku-3.5-latest", "claude-opus-4-0"].map(canonical), ["claude-3-5-haiku", "claude-opus-4"]);
    let whole = ["deepseek-v3", "glm-5.3", "claude-opus-4-5-fast", "claude-opus-4.5:free", "claude-mythos-preview"];
    assert_eq!(whole.map(canonical), whole);
}
