//! The hot path. These are plain functions on a handle because a class method costs ten times more.

use std::sync::Arc;

use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;
use turnguard::Action;
use turnguard::parts::{Answer, AnswerReader, CallHead, KeyWriter, Plan, Returned, Turn};

use crate::json::{Result, print, thrown};
use crate::settings::SettingsHandle;
use crate::tape::Tape;
use crate::utf8::with_utf8;

type TurnHandle = External<Turn>;

// As in `ts/native.ts`.
const RUN: i64 = -1;
const REFUSE: i64 = -2;
const RAN: u32 = 1;
const IS_ERROR: u32 = 2;
const IS_NOT_ERROR: u32 = 4;
const STOP_TURN: u32 = 8;
const TEXT_IS_DIGEST: u32 = 16;
const CARRIES_DIGEST: u32 = 32;

#[napi(catch_unwind)]
pub fn new_turn(settings: &SettingsHandle) -> TurnHandle {
    External::new(Turn::new(Arc::clone(settings)))
}

#[napi(catch_unwind)]
pub fn restore_turn(settings: &SettingsHandle, snapshot: String) -> Result<TurnHandle> {
    Turn::restore(&snapshot, Arc::clone(settings)).map(External::new).map_err(thrown)
}

#[napi(catch_unwind)]
pub fn snapshot(turn: &TurnHandle) -> Result<String> {
    turn.snapshot().map_err(thrown)
}

#[napi(catch_unwind)]
pub fn stopped(turn: &TurnHandle) -> bool {
    turn.stopped()
}

#[napi(catch_unwind)]
pub fn begin_step(turn: &mut TurnHandle) {
    turn.begin_step();
}

#[napi(catch_unwind)]
pub fn end_step(turn: &mut TurnHandle) {
    turn.end_step();
}

/// Returns `RUN`, `REFUSE`, or the index of the call to reuse.
#[napi(catch_unwind)]
pub fn check(
    turn: &mut TurnHandle,
    tape: &[u16],
    length: u32,
    long: Option<Vec<Utf16String>>,
) -> Result<i64> {
    let mut tape = Tape::new(tape, length, long.as_deref());
    let head =
        CallHead { id: tape.text(), name: tape.text(), polling: tape.flag(), dedupe: tape.flag() };
    Ok(match turn.check(head, |writer| tape.replay(writer)).map_err(thrown)? {
        Action::Run => RUN,
        Action::Refuse => REFUSE,
        Action::Reuse(original) => original.try_into().unwrap_or(RUN),
    })
}

#[napi(catch_unwind)]
pub fn follows_itself(turn: &TurnHandle, index: u32) -> bool {
    turn.follows_itself(index as usize)
}

#[napi(catch_unwind)]
pub fn claim(turn: &mut TurnHandle, id: String, has_result: bool) -> Result<u32> {
    let (index, _) = turn.claim(&id, has_result).map_err(thrown)?;
    Ok(index.try_into().unwrap_or(u32::MAX))
}

#[napi(catch_unwind)]
pub fn judge(
    turn: &mut TurnHandle,
    index: u32,
    flags: u32,
    chars: u32,
    text: Option<Utf16String>,
    media: Option<String>,
) {
    let has = |flag| flags & flag != 0;
    let read = |text: &str| {
        if has(TEXT_IS_DIGEST) { Answer::from_digest(text) } else { Answer::of(&text, hash(media)) }
    };
    let returned = has(RAN).then(|| Returned {
        answer: text.map(|text| with_utf8(&text, read)),
        chars: chars as usize,
        is_digested: has(CARRIES_DIGEST),
        is_error: has(IS_ERROR | IS_NOT_ERROR).then(|| has(IS_ERROR)),
        stop_turn: has(STOP_TURN),
    });
    turn.judge(index as usize, returned.as_ref());
}

/// Returns nothing if there is nothing to do.
#[napi(catch_unwind)]
pub fn plan_call(turn: &mut TurnHandle, index: u32) -> Result<Option<String>> {
    Some(turn.plan_call(index as usize)).filter(|it| !it.is_empty()).as_ref().map(print).transpose()
}

/// Also ends the step. Returns nothing if there is nothing to do for any call.
#[napi(catch_unwind)]
pub fn plan_step(turn: &mut TurnHandle) -> Result<Option<String>> {
    let plans = turn.plan_step();
    turn.end_step();
    Some(plans).filter(|it| !it.iter().all(Plan::is_empty)).as_ref().map(print).transpose()
}

#[napi(catch_unwind)]
pub fn hash_media(tape: &[u16], length: u32, long: Option<Vec<Utf16String>>) -> String {
    let tape = Tape::new(tape, length, long.as_deref());
    KeyWriter::hash(|writer| tape.replay(writer)).unwrap_or_default().to_string()
}

fn hash(media: Option<String>) -> u128 {
    media.and_then(|hash| hash.parse().ok()).unwrap_or_default()
}

#[napi(catch_unwind)]
pub fn new_answer() -> External<AnswerReader> {
    External::new(AnswerReader::default())
}

#[napi(catch_unwind)]
pub fn read_answer(reader: &mut External<AnswerReader>, slice: Utf16String, last: bool) {
    with_utf8(&slice, |slice| reader.push(slice, last));
}

#[napi(catch_unwind)]
pub fn digest_answer(reader: &mut External<AnswerReader>, media: Option<String>) -> String {
    std::mem::take(&mut **reader).finish(hash(media)).to_string()
}
