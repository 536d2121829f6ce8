//! Reads JSON that a strict parser refuses: inside a fence or a tool's notes, with `NaN` or a last
//! comma, one value a line, or cut short. JSON inside a string is read as JSON.

use std::borrow::Cow;

/// JSON opens within this much of the text's start, at one of the first few brackets.
const OPENING_BYTES: usize = 2_000;
const OPENINGS_TRIED: usize = 4;
const MAX_DEPTH: usize = 64;
/// JSON inside a string is read twice, so it counts as this many levels.
const EMBEDDED_DEPTH: usize = 8;
/// A shorter string stays a string, whatever it holds.
const MIN_EMBEDDED_BYTES: usize = 200;
/// Past so many values, a list or an object keeps only its first few and counts the rest.
const MAX_KEPT_VALUES: usize = 200_000;
const ALWAYS_KEPT: usize = 50;
const WORDS: &[&str] = &["true", "false", "null", "NaN", "Infinity", "-Infinity"];

#[derive(Debug, PartialEq)]
pub(in crate::preview) enum JsonNode {
    /// A number or a word, as it was written.
    Literal(String),
    Text(String),
    /// The items that were kept, and the number of all.
    List(Vec<JsonNode>, usize),
    Object(Vec<(String, JsonNode)>, usize),
}

/// A text that is mostly JSON.
#[derive(Debug)]
pub(in crate::preview) struct JsonDocument<'a> {
    pub(in crate::preview) before: &'a str,
    pub(in crate::preview) root: JsonNode,
    /// All that follows the last value that could be read.
    pub(in crate::preview) after: String,
    pub(in crate::preview) is_cut_short: bool,
    /// The root is a list made of values that stood one after another.
    pub(in crate::preview) is_sequence: bool,
}

impl<'a> JsonDocument<'a> {
    pub(in crate::preview) fn parse(text: &'a str) -> Option<Self> {
        let start = &text.as_bytes()[..text.len().min(OPENING_BYTES)];
        let mut openings = memchr::memchr2_iter(b'{', b'[', start).take(OPENINGS_TRIED);
        openings.find_map(|at| Self::parse_from(text, at))
    }

    fn parse_from(text: &'a str, at: usize) -> Option<Self> {
        let (before, json) = text.split_at(at);
        let mut parser = LenientParser::new(json, MAX_KEPT_VALUES);
        let mut root = parser.value(0, true)?;
        let (mut later, mut count) = (Vec::new(), 1_usize);
        while !parser.is_cut_short && parser.rest.trim_start().starts_with('{') {
            let keep = parser.keeps(later.len());
            later.extend(parser.value(0, keep).filter(|_| keep));
            count = count.saturating_add(1);
        }
        if count > 1 {
            later.insert(0, root);
            root = JsonNode::List(later, count);
        }
        // A tool that cuts out the middle leaves about half.
        let is_most = json.len().saturating_sub(parser.rest.len()) > text.len() / 3;
        is_most.then(|| Self {
            before: before.trim_start_matches('\u{feff}').trim_start(),
            root: without_envelope(root),
            after: parser.unread + parser.rest,
            is_cut_short: parser.is_cut_short,
            is_sequence: count > 1,
        })
    }

    /// The text that the JSON only wraps.
    pub(in crate::preview) fn wrapped_text(&self) -> Option<&str> {
        if let JsonNode::Text(text) = &self.root { Some(text) } else { None }
    }
}

impl JsonNode {
    /// Appends its values, each on a line as `"key": value`, until `text` has so many `bytes`.
    pub(in crate::preview) fn list_values(&self, text: &mut String, bytes: usize) {
        match self {
            _ if text.len() >= bytes => {}
            Self::Literal(value) | Self::Text(value) => text.extend([value, "\n"]),
            Self::List(items, _) => items.iter().for_each(|item| item.list_values(text, bytes)),
            Self::Object(members, _) => {
                for (key, value) in members {
                    if text.len() < bytes {
                        let is_object = matches!(value, Self::Object(..) | Self::List(_, 0));
                        text.extend(["\"", key, if is_object { "\":\n" } else { "\": " }]);
                        value.list_values(text, bytes);
                    }
                }
            }
        }
    }
}

/// The content of `{"type": "text", "text": …}`, which MCP servers wrap around anything.
fn without_envelope(node: JsonNode) -> JsonNode {
    let says_nothing = |(key, value): &(String, JsonNode)| match value {
        JsonNode::Literal(word) => word == "null",
        JsonNode::Text(kind) => key == "type" && kind == "text",
        _ => false,
    };
    let JsonNode::Object(mut members, count) = node else { return node };
    let mut telling = (0..members.len()).filter(|&at| !says_nothing(&members[at]));
    match (telling.next(), telling.next()) {
        (Some(at), None) if members[at].0 == "text" && members.len() == count && count > 1 => {
            without_envelope(members.swap_remove(at).1)
        }
        _ => JsonNode::Object(members, count),
    }
}

/// Reads as far as the text is JSON. There it stops, and whatever is open ends.
struct LenientParser<'a> {
    rest: &'a str,
    values_left: usize,
    is_cut_short: bool,
    /// What was left of a string in which JSON broke off.
    unread: String,
}

impl<'a> LenientParser<'a> {
    const fn new(rest: &'a str, values_left: usize) -> Self {
        Self { rest, values_left, is_cut_short: false, unread: String::new() }
    }

    const fn keeps(&self, kept_so_far: usize) -> bool {
        self.values_left > 0 || kept_so_far < ALWAYS_KEPT
    }

    fn skip(&mut self, mark: char) -> bool {
        self.rest.trim_ascii_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    /// A value that is not to be kept comes back empty.
    fn value(&mut self, depth: usize, keep: bool) -> Option<JsonNode> {
        self.values_left = self.values_left.saturating_sub(1);
        if depth >= MAX_DEPTH {
            None
        } else if self.skip('"') {
            let raw = self.string_body();
            Some(self.text_or_embedded(if keep { unescape(raw) } else { "".into() }, depth))
        } else if self.skip('[') {
            let item = |it: &mut Self, keep| it.value(depth.saturating_add(1), keep);
            let (items, count) = self.sequence(']', keep, item);
            Some(JsonNode::List(items, count))
        } else if self.skip('{') {
            let member = |it: &mut Self, keep: bool| {
                let key = it.skip('"').then(|| it.string_body())?;
                (!it.is_cut_short && it.skip(':')).then_some(())?;
                let value = it.value(depth.saturating_add(1), keep)?;
                Some((if keep { unescape(key).into_owned() } else { String::new() }, value))
            };
            let (members, count) = self.sequence('}', keep, member);
            Some(JsonNode::Object(members, count))
        } else {
            let word = self.literal()?;
            Some(JsonNode::Literal(if keep { word.to_owned() } else { String::new() }))
        }
    }

    /// The items up to `close`, and their number.
    fn sequence<T>(
        &mut self,
        close: char,
        keep: bool,
        item: impl Fn(&mut Self, bool) -> Option<T>,
    ) -> (Vec<T>, usize) {
        let (mut items, mut count) = (Vec::new(), 0_usize);
        while !self.is_cut_short && !self.skip(close) {
            let (start, keep) = (self.rest, keep && self.keeps(items.len()));
            let is_separated = count == 0 || self.skip(',');
            if is_separated && self.skip(close) {
                break;
            }
            let Some(item) = is_separated.then(|| item(self, keep)).flatten() else {
                (self.rest, self.is_cut_short) = (start, true);
                break;
            };
            items.extend(keep.then_some(item));
            count = count.saturating_add(1);
        }
        (items, count)
    }

    fn literal(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_ascii_start();
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (word, rest) = rest.split_at(rest.bytes().take_while(is_part).count());
        let is_number = word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit());
        (is_number || WORDS.contains(&word)).then(|| self.rest = rest).map(|()| word)
    }

    /// What stands between the quotes. A string that is cut short ends with its line.
    fn string_body(&mut self) -> &'a str {
        let (text, mut at) = (self.rest, 0_usize);
        let bytes = text.as_bytes();
        let end = loop {
            let found = bytes.get(at..).and_then(|it| memchr::memchr3(b'"', b'\\', b'\n', it));
            let Some(found) = found.map(|it| it.saturating_add(at)) else { break text.len() };
            if bytes[found] != b'\\' {
                break found;
            }
            let escaped = found.saturating_add(1);
            at = escaped.saturating_add((bytes.get(escaped) != Some(&b'\n')).into());
        };
        let (body, rest) = text.split_at(end);
        self.is_cut_short |= !rest.starts_with('"');
        self.rest = rest.strip_prefix('"').unwrap_or(rest);
        body
    }

    fn text_or_embedded(&mut self, text: Cow<'_, str>, depth: usize) -> JsonNode {
        if text.len() >= MIN_EMBEDDED_BYTES && text.trim_ascii_start().starts_with(['{', '[']) {
            let mut inner = LenientParser::new(&text, self.values_left);
            let node = inner.value(depth.saturating_add(EMBEDDED_DEPTH), true);
            let is_whole = !inner.is_cut_short && inner.rest.trim().is_empty();
            // JSON that breaks off is taken only at the text's very end, where its rest can follow.
            let is_last = self.is_cut_short || depth <= 1 && self.rest.len() < MIN_EMBEDDED_BYTES;
            let breaks_off = is_last && inner.rest.len() < text.len() / 2 && self.unread.is_empty();
            if let Some(node) = node.filter(|_| is_whole || breaks_off) {
                self.values_left = inner.values_left;
                self.is_cut_short |= inner.is_cut_short;
                self.unread.extend([&inner.unread, inner.rest.trim_end()]);
                return node;
            }
        }
        JsonNode::Text(text.into_owned())
    }
}

/// Part of a JSON string, without its escapes. One that is unknown or cut in two stays as it is.
pub(in crate::preview) fn unescape(raw: &str) -> Cow<'_, str> {
    if !raw.contains('\\') {
        return raw.into();
    }
    let (mut text, mut rest) = (String::with_capacity(raw.len()), raw);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let (letter, after) = escaped_letter(escaped).unwrap_or(('\\', escaped));
        text.push_str(plain);
        text.push(letter);
        rest = after;
    }
    (text + rest).into()
}

/// The letter that `text` begins with after a backslash, and what follows it.
fn escaped_letter(text: &str) -> Option<(char, &str)> {
    let (code, rest) = text.split_at_checked(1)?;
    let letter = match code {
        "\"" => '"',
        "\\" => '\\',
        "/" => '/',
        "b" => '\x08',
        "f" => '\x0c',
        "n" => '\n',
        "r" => '\r',
        "t" => '\t',
        "u" => {
            let (first, rest) = code_unit(rest)?;
            let second = rest.strip_prefix("\\u").and_then(code_unit);
            let units = [first].into_iter().chain(second.map(|(unit, _)| unit));
            let letter = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((
                letter,
                second.filter(|_| letter.len_utf16() == 2).map_or(rest, |it| it.1),
            ));
        }
        _ => return None,
    };
    Some((letter, rest))
}

fn code_unit(text: &str) -> Option<(u16, &str)> {
    let (digits, rest) = text.split_at_checked(4)?;
    Some((u16::from_str_radix(digits, 16).ok()?, rest))
}
