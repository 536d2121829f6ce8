//! Which tokenizer a model has, going by its id.

/// Models whose tokenizers split text alike. The order is that of the columns in `text.rs`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Family {
    /// `o200k_base`: GPT-4o and all later models, which take digits three at a time.
    OpenAi,
    /// Claude up to 4.6.
    EarlyClaude,
    /// Claude 4.7 and later, whose smaller vocabulary makes about a third more tokens.
    Claude,
    /// Any other model. Counted as Qwen and Gemma count, which take each digit apart.
    #[default]
    Other,
}

impl Family {
    pub(super) fn of(model: &str) -> Self {
        let id = model.to_ascii_lowercase();
        // Gateways put the protocol first, whatever the model: `openai/qwen3`.
        let name = id.rsplit('/').next().unwrap_or_default();
        let words: Vec<&str> = name.split(|it: char| !it.is_ascii_alphanumeric()).collect();
        // A model that was tuned on another's answers has both names, and its own tokenizer.
        let is_open_model = words.iter().any(|word| is_parameter_count(word));
        if name.contains("gpt-oss") {
            Self::OpenAi
        } else if is_open_model {
            Self::Other
        } else if let Some((_, rest)) = name.split_once("claude") {
            if is_before_4_7(rest) { Self::EarlyClaude } else { Self::Claude }
        } else if has_o200k(name, &words) {
            Self::OpenAi
        } else {
            Self::Other
        }
    }
}

/// As in `qwen3-8b` and `smollm2-135m`. `1m` is a context window.
fn is_parameter_count(word: &str) -> bool {
    let count = word.strip_suffix(['b', 'm']);
    word != "1m" && count.is_some_and(|count| count.parse::<u16>().is_ok())
}

/// Whether the first numbers in `name` are a version under 4.7. A longer number is a date.
fn is_before_4_7(name: &str) -> bool {
    let numbers = name.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
    let digits: String = numbers.take_while(|number| number.len() <= 2).take(2).collect();
    !digits.is_empty() && digits.as_str() < "47"
}

fn has_o200k(name: &str, words: &[&str]) -> bool {
    let version = name.split_once("gpt").map(|(_, rest)| rest.trim_start_matches(['-', '_']));
    let is_later = |it: &str| it.starts_with(['5', '6', '7', '8', '9']) || it.starts_with("4o");
    version.is_some_and(|version| is_later(version) || version.starts_with("4."))
        || words.iter().any(|word| ["o1", "o3", "o4", "codex"].contains(word))
}

#[test]
fn an_id_is_read_however_it_is_wrapped() {
    let families = [
        (
            Family::OpenAi,
            "gpt-4.1 GPT-4o-mini openai/gpt-5.2 azure-gpt5 o3 ft:o4-mini:x gpt-oss:20b",
        ),
        (
            Family::EarlyClaude,
            "claude-3-5-haiku-latest claude-sonnet-4-20250514 anthropic/claude-opus-4.6 \
             us.anthropic.claude-sonnet-4-5-20250929-v1:0 claude-opus-41 claude-sonnet-4-5[1m]",
        ),
        (Family::Claude, "claude-opus-4-7 Claude-Haiku-5-5@20261101 claude-fable-5 claude-next"),
        (
            Family::Other,
            "m gpt-4 gpt2 gpt-35-turbo openai/qwen3 gemini-2.5-pro Qwen3-14B-Claude-4.5-Distill",
        ),
    ];
    for (family, models) in families {
        assert_eq!(models.split(' ').find(|model| Family::of(model) != family), None, "{family:?}");
    }
    assert_eq!(Family::of(""), Family::Other);
}
