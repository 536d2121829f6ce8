//! What a model's id says about its cap.

/// Whether this is one of OpenAI's models that take only `max_completion_tokens`: the o-series,
/// and gpt-5 and later.
pub(super) fn refuses_max_tokens(model: &str) -> bool {
    let id = model.rsplit('/').next().unwrap_or(model).to_ascii_lowercase();
    let words = words(&id);
    // A deployment's name may put anything first, but an "o" elsewhere is that of gpt-4o.
    let start = words.iter().position(|word| *word == "gpt");
    let start = start.or(words.iter().position(|it| !["ft", "openai", "azure"].contains(it)));
    let Some([series, rest @ ..]) = words.get(start.unwrap_or(0)..) else { return false };
    let counts_weights = matches!(rest.iter().find(|word| !is_number(word)), Some(&("b" | "m")));
    // Azure spells 3.5 as 35, which `version_of` undoes.
    let major = version_of(rest).filter(|_| !counts_weights).map_or(0, |(major, _)| major);
    (*series == "o" && major >= 1) || (*series == "gpt" && major >= 5)
}

/// The most that a Claude model writes in one response, from LiteLLM's model map and the API's
/// own errors. `None` for any other model.
pub(super) fn claude_ceiling(model: &str) -> Option<u64> {
    let (family, version) = claude_of(model)?;
    match (family.as_str(), version) {
        ("mythos", None) => Some(128_000),
        (family, version) => ceiling_of(family, version?),
    }
}

fn ceiling_of(family: &str, version: (u8, u8)) -> Option<u64> {
    match (family, version) {
        ("haiku", (5, 5..) | (6.., _)) => Some(128_000),
        ("opus" | "sonnet", (4, 6..)) | ("opus" | "sonnet" | "fable" | "mythos", (5.., _)) => {
            Some(128_000)
        }
        ("opus" | "sonnet" | "haiku", (4, 5)) | ("sonnet", (4, _)) => Some(64_000),
        ("opus", (4, 0 | 1)) => Some(32_000),
        // Sources conflict on Sonnet 3.7; this is the figure that none of them rejects.
        ("sonnet", (3, 5 | 7)) | ("haiku", (3, 5)) => Some(8_192),
        ("opus" | "sonnet" | "haiku", (3, 0)) => Some(4_096),
        _ => None,
    }
}

/// Whether the model refuses a thinking block once anything before that block has changed.
/// False for any model that is not known to.
pub(crate) fn binds_thinking(model: &str) -> bool {
    claude_of(model).is_some_and(|(family, version)| match family.as_str() {
        "opus" | "sonnet" | "haiku" | "mythos" => version >= Some((5, 5)),
        "fable" => version >= Some((5, 1)),
        _ => false,
    })
}

/// Whether the id names a Claude model, on any cloud or gateway.
pub(crate) fn is_claude(model: &str) -> bool {
    words(&model.to_ascii_lowercase()).iter().any(|word| ["claude", "anthropic"].contains(word))
}

/// The family and version in what may be a Claude model's id.
fn claude_of(model: &str) -> Option<(String, Option<(u8, u8)>)> {
    let id = model.to_ascii_lowercase();
    let words = words(&id);
    // Clouds and gateways put their own names first.
    let start = words.iter().rposition(|word| *word == "claude");
    let start = start.or_else(|| words.iter().rposition(|word| *word == "anthropic"));
    let words = words.get(start.map_or(0, |at| at.saturating_add(1))..)?;
    let words = words.strip_prefix(&["v"]).unwrap_or(words);
    let (before, rest) = words.split_at(words.iter().position(|word| !is_number(word))?);
    let (family, after) = rest.split_first()?;
    Some(((*family).to_owned(), version_of(before).or_else(|| version_of(after))))
}

/// The runs of letters and the runs of digits in `id`.
fn words(id: &str) -> Vec<&str> {
    let class = |byte: &u8| (byte.is_ascii_alphabetic(), byte.is_ascii_digit());
    id.as_bytes()
        .chunk_by(|left, right| class(left) == class(right))
        .filter(|run| run.iter().all(u8::is_ascii_alphanumeric))
        .filter_map(|run| str::from_utf8(run).ok())
        .collect()
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The major and minor version that `words` start with. A longer number is a date.
fn version_of(words: &[&str]) -> Option<(u8, u8)> {
    let mut numbers = words.iter().map_while(|word| word.parse().ok().filter(|_| word.len() <= 2));
    match numbers.next()? {
        // Some gateways drop the dot: `claude-opus-41`.
        joined @ 30.. => Some((joined / 10, joined % 10)),
        major => Some((major, numbers.next().unwrap_or(0))),
    }
}

#[test]
fn thinking_is_bound_from_claude_5_5_and_fable_5_1() {
    let bound = "claude-opus-5-5 anthropic/claude-sonnet-5.5 Claude-Haiku-5-5@20261101 claude-opus-6 \
        us.anthropic.claude-fable-5-1-v1:0 claude-5-5-sonnet-latest";
    let free = "claude-opus-5 claude-opus-5-20260505 claude-fable-5 claude-sonnet-4-5 gpt-5.5 \
        claude-mythos-preview my-model";
    assert_eq!(bound.split(' ').find(|model| !binds_thinking(model)), None);
    assert_eq!(free.split(' ').find(|model| binds_thinking(model)), None);
}
