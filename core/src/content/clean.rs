//! What `clean_output` does to text that fits.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;

use crate::offload::cleaned;

/// `text` as a terminal would show it, if that differs. In JSON, each string is cleaned.
#[must_use]
pub fn clean(text: &str) -> Option<String> {
    #[expect(clippy::expect_used, reason = "the pattern is a constant")]
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("it is valid"));
    let clean_string = |found: &Captures<'_>| {
        let literal = found.get_match().as_str();
        let own = serde_json::from_str::<String>(literal).unwrap_or_default();
        let shown = changed(&own, cleaned(&own)).and_then(|it| serde_json::to_string(&it).ok());
        shown.unwrap_or_else(|| literal.to_owned())
    };
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    changed(text, if is_json { STRING.replace_all(text, clean_string) } else { cleaned(text) })
}

fn changed(text: &str, shown: Cow<'_, str>) -> Option<String> {
    (shown != text).then(|| shown.into_owned())
}
