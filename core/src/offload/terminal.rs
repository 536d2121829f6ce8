//! Text as a terminal would show it.

use std::borrow::Cow;

/// `text` without colour codes, redraws and bytes that are not text.
pub(crate) fn cleaned(text: &str) -> Cow<'_, str> {
    let is_noise = |letter: char| letter.is_control() && !matches!(letter, '\n' | '\t');
    if !text.contains(is_noise) {
        return text.into();
    }
    let last_drawn = |line: &str| {
        let frames = line.rsplit('\r').map(|it| without_escapes(it).replace(is_noise, ""));
        frames.into_iter().find(|frame| !frame.is_empty()).unwrap_or_default()
    };
    text.split('\n').map(last_drawn).collect::<Vec<_>>().join("\n").into()
}

fn without_escapes(text: &str) -> String {
    struct Printed(String);
    impl anstyle_parse::Perform for Printed {
        fn print(&mut self, letter: char) {
            self.0.push(letter);
        }

        fn execute(&mut self, byte: u8) {
            self.0.push(byte.into());
        }
    }
    let (mut parser, mut printed) = (<anstyle_parse::Parser>::new(), Printed(String::new()));
    text.bytes().for_each(|byte| parser.advance(&mut printed, byte));
    printed.0
}
