//! What `clean_output` does to text that fits.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::json::map_scalars;
use crate::preview::cleaned;

/// `text` as a terminal would show it, if that differs. In JSON, each string is cleaned.
pub(super) fn clean(text: &str) -> Option<String> {
    let clean_string = |literal: &str| {
        let own = serde_json::from_str::<String>(literal).ok()?;
        serde_json::to_string(&changed(&own, cleaned(&own))?).ok()
    };
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    changed(text, if is_json { map_scalars(text, clean_string) } else { cleaned(text) })
}

fn changed(text: &str, shown: Cow<'_, str>) -> Option<String> {
    (shown != text).then(|| shown.into_owned())
}
