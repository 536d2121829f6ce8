//! The watch for text that loops.

use napi::bindgen_prelude::Utf16String;
use napi_derive::napi;

#[napi]
#[derive(Debug, Default)]
pub struct RepetitionWatch {
    watch: turnguard::RepetitionWatch,
    /// The first half of a surrogate pair that the last piece ended in.
    held: Option<u16>,
}

#[napi]
impl RepetitionWatch {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn push(&mut self, text: Utf16String) -> bool {
        let mut units: Vec<u16> = self.held.iter().chain(text.iter()).copied().collect();
        self.held = units.pop_if(|unit| (0xD800..0xDC00).contains(unit));
        self.watch.push(&String::from_utf16_lossy(&units))
    }
}
