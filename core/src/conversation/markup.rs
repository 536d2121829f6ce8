//! Knows a reply that is only a call written as text.
//!
//! A local server that is told to forbid calls may just stop parsing them. The model's own markup
//! for a call then arrives as its answer.

use serde_json::Value;

/// Chat templates open a call with a tag that holds one of these: `<tool_call>`, `[TOOL_CALLS]`,
/// `<function=read>`, `<|python_tag|>`, `<｜tool▁calls▁begin｜>`.
const TAG_WORDS: [&str; 6] = ["tool", "function", "invoke", "python_tag", "dsml", "channel"];
const MAX_TAG_BYTES: usize = 80;

pub(super) fn is_call_markup(text: &str) -> bool {
    let text = text.rsplit_once("</think>").map_or(text, |(_, after)| after).trim();
    let unfenced =
        text.strip_prefix("```").and_then(|it| it.split_once('\n')?.1.strip_suffix("```"));
    let text = unfenced.map_or(text, str::trim);
    is_tagged_call(text) || serde_json::from_str(text).is_ok_and(|json| is_json_call(&json))
}

fn is_tagged_call(text: &str) -> bool {
    let Some((tag, rest)) = text.strip_prefix(['<', '[']).and_then(|it| it.split_once(['>', ']']))
    else {
        return false;
    };
    // `[Function keys]` begins a sentence, and `[TOOL_CALLS]` does not.
    let name = tag.split([' ', '=']).next().unwrap_or(tag).to_ascii_lowercase();
    let is_tag = text.starts_with('<') || name.contains('_');
    // It ends as markup does, unless the cap cut it before anything was closed.
    let goes_on_in_words = rest.starts_with([' ', ',', '.']) && !rest.contains('{');
    let is_cut = !rest.contains("</") && !goes_on_in_words;
    let has_no_words_after = rest.ends_with(['>', '}', ']', ')']) || is_cut;
    is_tag
        && tag.len() <= MAX_TAG_BYTES
        && TAG_WORDS.iter().any(|word| name.contains(word))
        && has_no_words_after
}

/// Llama writes a call as bare JSON.
fn is_json_call(json: &Value) -> bool {
    if let Some(calls) = json.as_array() {
        return !calls.is_empty() && calls.iter().all(is_json_call);
    }
    json["name"].is_string() && ["arguments", "parameters"].iter().any(|it| json[it].is_object())
}

#[cfg(test)]
mod tests {
    use super::is_call_markup;

    #[test]
    fn a_call_in_any_template_is_markup_and_an_answer_is_not() {
        for text in [
            "<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>\n",
            "<think>Again.</think>\n<tool_call>{\"name\": \"read\", \"argu",
            "[TOOL_CALLS]read[ARGS]{\"path\": \"a\"}",
            "<function=read>{\"path\": \"a\"}</function>",
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_end|>",
            "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁calls▁end｜>",
            "```json\n{\"name\": \"read\", \"parameters\": {\"path\": \"a\"}}\n```",
        ] {
            assert!(is_call_markup(text), "{text}");
        }
        for text in [
            "The disk is full.",
            "I would call <tool_call>read</tool_call>, but may not.",
            "<tool_call>read</tool_call> is what failed, because the disk is full.",
            "[Function keys] are not mapped (see above)",
            "<channel> is required in an RSS feed.",
            "<answer>The disk is full.</answer>",
            "{\"name\": \"Ada\", \"age\": 36}",
        ] {
            assert!(!is_call_markup(text), "{text}");
        }
    }
}
