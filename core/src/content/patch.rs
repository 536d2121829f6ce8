//! Changes to a JSON value. A binding applies them to the caller's own objects, and shares the rest.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::text_map::as_text;

/// What becomes of one value. An empty patch leaves it as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Patch {
    /// Takes its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) value: Option<Value>,
    /// Text to put before and after its own, which makes it a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) around: Option<[String; 2]>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) gone: bool,
    /// Items to put before it in its list. A value that is in no list is put in one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) before: Vec<Value>,
    /// Items to put after it, likewise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) after: Vec<Value>,
    /// By key, or by index. An object that is not there is made. Boxed, since a map reserves room
    /// for eleven values and most hold one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) within: BTreeMap<String, Box<Patch>>,
}

impl Patch {
    pub(crate) fn replacing(value: impl Into<Value>) -> Self {
        Self { value: Some(value.into()), ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn at(&mut self, key: &str) -> &mut Self {
        self.within.entry(key.to_owned()).or_default()
    }

    pub(super) fn along(&mut self, path: &[String]) -> &mut Self {
        path.iter().fold(self, |patch, key| patch.at(key))
    }

    pub(crate) fn set(&mut self, value: impl Into<Value>) {
        (self.value, self.gone) = (Some(value.into()), false);
    }

    pub(crate) const fn remove(&mut self) {
        self.gone = true;
    }

    /// A changed copy of `given`.
    pub(crate) fn applied(&self, given: &Value) -> Value {
        if self.before.is_empty() && self.after.is_empty() {
            self.changed(given)
        } else {
            self.in_list(given).collect()
        }
    }

    fn in_list(&self, given: &Value) -> impl Iterator<Item = Value> {
        let own = (!self.gone).then(|| self.changed(given));
        self.before.iter().cloned().chain(own).chain(self.after.iter().cloned())
    }

    fn changed(&self, given: &Value) -> Value {
        if let Some([before, after]) = &self.around {
            return [before, &*as_text(given), after].concat().into();
        }
        let untouched = Self::default();
        let patch_for = |key: &str| self.within.get(key).map_or(&untouched, Box::as_ref);
        match (&self.value, given) {
            (Some(value), _) => value.clone(),
            _ if self.within.is_empty() => given.clone(),
            (_, Value::Array(items)) => {
                let items = items.iter().enumerate();
                items
                    .flat_map(|(index, item)| patch_for(&index.to_string()).in_list(item))
                    .collect()
            }
            _ => {
                let own = given.as_object().into_iter().flatten().map(|(key, _)| key);
                let added = self.within.keys().filter(|key| given.get(key).is_none());
                let kept = own.chain(added).filter(|key| !patch_for(key).gone);
                kept.map(|key| (key, patch_for(key).changed(&given[key]))).collect()
            }
        }
    }
}
