//! Counts the tokens in text with one table lookup a byte.
//!
//! A tokenizer starts a new token mostly where one kind of character gives way to another. So each
//! byte has a cost that depends on its class and on the classes of the two bytes before it.

use super::family::Family;
use Class::{
    Accent, Capital, Cjk, Consonant, Control, Cyrillic, Digit, Emoji, Indic, LineEnd, Punctuation,
    Rare, Space, Symbol, Tail, Vowel,
};

/// Costs are in these parts of a token.
const PARTS_PER_TOKEN: u64 = 32;

/// Gateways and rate limiters that have no tokenizer count the request's JSON like this.
const JSON_CHARS_PER_TOKEN: u64 = 4;

#[expect(clippy::arithmetic_side_effects, reason = "a byte adds under 256 to a 64-bit sum")]
pub(super) fn count(family: Family, text: &str) -> u64 {
    let costs = &COSTS[family as usize];
    let mut last_three = LineEnd as usize;
    let (mut parts, mut json_chars) = (0_u64, 0_u64);
    for &byte in text.as_bytes() {
        let (class, width) = BYTES[byte as usize];
        last_three = (last_three * CLASSES.len() + class as usize) % TRIPLES;
        parts += u64::from(costs[last_three]);
        json_chars += u64::from(width);
    }
    // Rounding up would add a token to every short key of a request.
    let tokens = (parts + PARTS_PER_TOKEN / 2) / PARTS_PER_TOKEN;
    tokens.max(json_chars.div_ceil(JSON_CHARS_PER_TOKEN))
}

/// What a byte of class `this` costs after `last`, for each [`Family`] in order.
///
/// The figures are a least-squares fit to the real tokenizers on tool output, logs, code and prose
/// in eleven languages, rounded up. docs/tokens.md says how close they come.
const fn cost(before_last: Class, last: Class, this: Class) -> [u8; FAMILIES] {
    const HASH_LETTER: [u8; FAMILIES] = [30, 32, 27, 29];
    let (is_letter, is_in_word) = (this.is_letter(), this.is_letter() && last.is_letter());
    match (before_last, last, this) {
        // Letters among digits, or in mixed case, are a hash or base64.
        (_, Digit, _) if is_letter => HASH_LETTER,
        (Digit, _, _) if is_in_word => HASH_LETTER,
        (Vowel | Consonant | Rare, Capital, Capital) => HASH_LETTER,
        (_, Capital, Capital) => [6, 11, 32, 9],
        (_, _, Capital) if is_in_word => [38, 66, 71, 46],
        // Common words have few rare letters, and few consonants in a row.
        (_, Rare, _) | (_, _, Rare) if is_in_word => [21, 27, 32, 29],
        (Consonant | Rare, Consonant, Consonant) => [31, 38, 47, 35],
        _ if is_in_word => [1, 0, 7, 1],
        (_, Space, _) if is_letter => [27, 31, 24, 30],
        (_, _, Vowel | Consonant | Rare | Capital) => [13, 34, 34, 33],

        (_, Digit, Digit) => [11, 11, 10, 33],
        // A space joins the word after it, but not a number.
        (_, Space, Digit) => [61, 60, 60, 66],
        (_, _, Digit) => [30, 30, 40, 38],

        (Punctuation, Punctuation, Punctuation) => [3, 3, 3, 4],
        (_, Punctuation, Punctuation) => [19, 29, 38, 12],
        (_, _, Punctuation) => [27, 28, 28, 29],

        (Space, Space, Space) => [0, 2, 2, 0],
        (_, Space, Space) => [25, 16, 9, 28],
        (_, _, Space | Tail) => [0; FAMILIES],
        (_, _, LineEnd) => [8, 16, 10, 28],
        (_, _, Control) => [38, 32, 32, 36],

        (_, _, Accent) => [58, 57, 64, 64],
        (_, _, Cyrillic) => [11, 15, 15, 18],
        (_, _, Indic) => [14, 30, 30, 40],
        (_, _, Cjk) => [29, 42, 42, 34],
        // Symbols in a row are mostly the lines of a table or a progress bar.
        (_, Tail, Symbol) => [8, 16, 16, 12],
        (_, _, Symbol) => [36, 48, 48, 40],
        (_, _, Emoji) => [68, 132, 164, 80],
    }
}

/// What a byte of UTF-8 is, or starts.
#[derive(Clone, Copy)]
enum Class {
    Vowel,
    Consonant,
    /// j, q, x and z.
    Rare,
    Capital,
    Digit,
    Space,
    /// Also a tab.
    LineEnd,
    Punctuation,
    Control,
    /// A Latin letter outside ASCII.
    Accent,
    /// Also Greek, Hebrew and Arabic.
    Cyrillic,
    /// Also Thai, and the other scripts from U+0800 to U+1FFF.
    Indic,
    Symbol,
    Cjk,
    Emoji,
    /// Any byte of a character but its first.
    Tail,
}

impl Class {
    const fn is_letter(self) -> bool {
        matches!(self, Vowel | Consonant | Rare | Capital)
    }
}

/// In the order of their numbers.
const CLASSES: [Class; 16] = [
    Vowel,
    Consonant,
    Rare,
    Capital,
    Digit,
    Space,
    LineEnd,
    Punctuation,
    Control,
    Accent,
    Cyrillic,
    Indic,
    Symbol,
    Cjk,
    Emoji,
    Tail,
];
const TRIPLES: usize = CLASSES.len().pow(3);
const FAMILIES: usize = 4;

const fn class_of(byte: u8) -> Class {
    match byte {
        b'a' | b'e' | b'i' | b'o' | b'u' | b'y' => Vowel,
        b'j' | b'q' | b'x' | b'z' => Rare,
        b'a'..=b'z' => Consonant,
        b'A'..=b'Z' => Capital,
        b'0'..=b'9' => Digit,
        b' ' => Space,
        b'\n' | b'\r' | b'\t' => LineEnd,
        b'!'..=b'~' => Punctuation,
        ..=0x7f => Control,
        0x80..=0xbf => Tail,
        0xc0..=0xcd => Accent,
        0xce..=0xdf => Cyrillic,
        0xe0..=0xe1 => Indic,
        0xe2 => Symbol,
        0xe3..=0xef => Cjk,
        0xf0.. => Emoji,
    }
}

/// How many characters a byte makes in a JSON string.
const fn json_width(byte: u8) -> u8 {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' | 0xf0.. => 2,
        ..b' ' => 6,
        0x80..=0xbf => 0,
        _ => 1,
    }
}

#[expect(clippy::cast_possible_truncation, reason = "the index is under 256")]
static BYTES: [(Class, u8); 256] = {
    let mut table = [(Tail, 0); 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = (class_of(byte as u8), json_width(byte as u8));
        byte += 1;
    }
    table
};

/// [`cost`] of every three classes, by family.
static COSTS: [[u8; TRIPLES]; FAMILIES] = {
    let mut table = [[0; TRIPLES]; FAMILIES];
    let base = CLASSES.len();
    let mut index = 0;
    while index < TRIPLES * FAMILIES {
        let (family, at) = (index / TRIPLES, index % TRIPLES);
        let costs = cost(CLASSES[at / base / base], CLASSES[at / base % base], CLASSES[at % base]);
        table[family][at] = costs[family];
        index += 1;
    }
    table
};
