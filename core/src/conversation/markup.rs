//! Knows a reply that is only a call written as text.
//!
//! A local server that is told to forbid calls may just stop parsing them. The model's own markup
//! for a call then arrives as its answer.

use serde_json::Value;

/// Chat templates open a call with a tag that holds one of these: `<tool_call>`, `[TOOL_CALLS]`,
/// `<function=read>`, `<｜tool▁calls▁begin｜>`.
const TAG_WORDS: [&str; 4] = ["tool", "function", "invoke", "dsml"];
const MAX_TAG_BYTES: usize = 80;
/// So many words in a row are meant for a reader.
const PROSE_WORDS: usize = 3;

/// A reply that has nothing after its thinking is no answer either.
pub(super) fn is_call_markup(text: &str) -> bool {
    let after_thinking = text.rsplit_once("</think>").map(|(_, after)| after.trim());
    let text = after_thinking.unwrap_or_else(|| text.trim());
    let fenced = text.strip_prefix("```").and_then(|it| it.strip_suffix("```")?.split_once('\n'));
    let (language, text) = fenced.map_or(("", text), |(language, code)| (language, code.trim()));
    after_thinking == Some("")
        || language.starts_with("tool_")
        || is_tagged_call(text)
        || is_python_call(text)
        || is_json_call(text.strip_prefix("functools").unwrap_or(text))
}

fn is_tagged_call(text: &str) -> bool {
    let Some((tag, rest)) = text.strip_prefix(['<', '[']).and_then(|it| it.split_once(['>', ']']))
    else {
        return false;
    };
    // `[Function keys]` begins a sentence, and `[TOOL_CALLS]` does not.
    let name = tag.split([' ', '=']).next().unwrap_or(tag).to_ascii_lowercase();
    let is_tag = text.starts_with('<') || name.contains('_');
    let is_special_token = tag.starts_with('|') && (rest.contains('{') || rest.contains("=\""));
    let is_prose = |words: &str| words.split_whitespace().count() >= PROSE_WORDS;
    let inside = rest.split(['<', '{', '[', '(']).next().unwrap_or_default();
    // The cap may have cut it before anything was closed.
    let after = rest.rsplit_once("</").and_then(|(_, end)| end.split_once('>'));
    is_tag
        && tag.len() <= MAX_TAG_BYTES
        && (is_special_token || TAG_WORDS.iter().any(|word| name.contains(word)))
        && !is_prose(inside)
        && !after.is_some_and(|(_, words)| is_prose(words))
}

/// Llama 4 writes `[read(path="a")]`.
fn is_python_call(text: &str) -> bool {
    let call = text.strip_prefix('[').and_then(|it| it.strip_suffix(")]")?.split_once('('));
    call.is_some_and(|(name, arguments)| {
        !name.contains(' ') && (arguments.is_empty() || arguments.contains('='))
    })
}

/// Llama 3 writes a call as bare JSON, and several with semicolons between.
fn is_json_call(text: &str) -> bool {
    let first = serde_json::Deserializer::from_str(text).into_iter::<Value>().next();
    text.ends_with(['}', ']']) && first.and_then(Result::ok).is_some_and(|json| is_call(&json))
}

fn is_call(json: &Value) -> bool {
    if let Some(calls) = json.as_array() {
        return !calls.is_empty() && calls.iter().all(is_call);
    }
    let call = json.get("function").unwrap_or(json);
    let is_arguments =
        |it: &Value| it.is_object() || it.as_str().is_some_and(|it| it.starts_with('{'));
    call["name"].is_string() && ["arguments", "parameters"].iter().any(|it| is_arguments(&call[it]))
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
            "<|start|>assistant<|channel|>commentary to=functions.read<|message|>{}<|call|>",
            "<|python_tag|>{\"name\": \"read\"}",
            "[read(path=\"a\")]",
            "```tool_code\nread(path=\"a\")\n```",
            "functools[{\"name\": \"read\", \"arguments\": \"{}\"}]",
            "{\"function\": {\"name\": \"read\", \"arguments\": {}}}; {\"name\": \"read\"}",
            "<think>Again.</think>",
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
            "<tool_summary>The disk is full.</tool_summary>",
            "<tool_call>{}</tool_call> The disk is full (see build.log)",
            "<|channel|>final<|message|>The disk is full.<|return|>",
            "<answer>The disk is full.</answer>",
            "{\"name\": \"Ada\", \"age\": 36}",
        ] {
            assert!(!is_call_markup(text), "{text}");
        }
    }
}
