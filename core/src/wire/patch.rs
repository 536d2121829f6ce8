//! Applies a patch to a body's text, so that all else stays as it was written.

use serde_json::Value;

use super::json::Json;
use crate::content::Patch;

impl Patch {
    pub(super) fn item(&mut self, index: usize) -> &mut Self {
        self.at(&index.to_string())
    }

    pub(super) fn set_or_remove(&mut self, value: Option<impl Into<Value>>) {
        (self.gone, self.value) = (value.is_none(), value.map(Into::into));
    }

    pub(super) fn follow_with(&mut self, item: Value) {
        self.after.push(item);
    }

    pub(super) fn applied_to(&self, json: &Json<'_>) -> String {
        let mut text = String::new();
        self.write(Some(json), &mut text);
        text
    }

    fn write(&self, json: Option<&Json<'_>>, text: &mut String) {
        match (&self.value, json) {
            (Some(value), _) => text.push_str(&value.to_string()),
            (None, Some(json)) if self.within.is_empty() => text.push_str(json.source()),
            (None, Some(list)) if list.is_list() => self.write_list(list, text),
            (None, object) => self.write_object(object, text),
        }
    }

    fn write_list(&self, list: &Json<'_>, text: &mut String) {
        let untouched = Self::default();
        text.push('[');
        for (index, item) in list.items().iter().enumerate() {
            let patch = self.within.get(&index.to_string()).map_or(&untouched, Box::as_ref);
            if !patch.gone {
                patch.write(Some(item), text);
                text.push(',');
            }
            text.extend(patch.after.iter().map(|added| format!("{added},")));
        }
        close(text, ']');
    }

    fn write_object(&self, object: Option<&Json<'_>>, text: &mut String) {
        let untouched = Self::default();
        let members = || object.into_iter().flat_map(Json::members);
        text.push('{');
        let mut write = |key: &str, patch: &Self, value| {
            if !patch.gone {
                text.extend([key, ":"]);
                patch.write(value, text);
                text.push(',');
            }
        };
        for (source, key, value) in members() {
            write(source, self.within.get(key).map_or(&untouched, Box::as_ref), Some(value));
        }
        for (key, patch) in &self.within {
            if members().all(|(_, given, _)| given != key) {
                write(&Value::from(&**key).to_string(), patch, None);
            }
        }
        close(text, '}');
    }
}

fn close(text: &mut String, bracket: char) {
    if text.ends_with(',') {
        text.pop();
    }
    text.push(bracket);
}
