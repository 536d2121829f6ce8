//! JavaScript's text is read as UTF-16, which the engine can copy out, and converted here.

use std::cell::RefCell;

thread_local! {
    static BUFFER: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Runs `read` on one slice as UTF-8. A lone surrogate becomes U+FFFD.
pub fn with_utf8<T>(units: &[u16], read: impl FnOnce(&str) -> T) -> T {
    BUFFER.with_borrow_mut(|buffer| {
        let needed = units.len().saturating_mul(3);
        if buffer.len() < needed {
            *buffer = "\0".repeat(needed);
        }
        let written = encoding_rs::mem::convert_utf16_to_str(units, buffer);
        read(buffer.split_at(written).0)
    })
}
