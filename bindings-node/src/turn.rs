//! The hot path. These are plain functions because a class method costs ten times more.

use std::sync::Arc;

use napi::bindgen_prelude::{External, Utf16String};
use napi_derive::napi;
use turnguard::Action;
use turnguard::parts::{Answer, AnswerReader, CallHead, KeyWriter, Plan, Returned, Turn};

use crate::json::{Result, print, thrown};
use crate::settings::SettingsHandle;
use crate::slots::{Owner, with_turn};
use crate::tape::Tape;
use crate::utf8::with_utf8;

// As in `ts/native.ts`.
const RUN: i32 = -1;
const REFUSE: i32 = -2;
const RUN_UNPLANNED: i32 = -3;

const END_STEP: u32 = 1;
const BEGIN_STEP: u32 = 2;

const RAN: u32 = 1;
const IS_ERROR: u32 = 2;
const IS_NOT_ERROR: u32 = 4;
const STOP_TURN: u32 = 8;
const TEXT_IS_DIGEST: u32 = 16;
const CARRIES_DIGEST: u32 = 32;
const PLAN: u32 = 64;

#[napi(catch_unwind)]
pub fn new_turn(settings: &SettingsHandle, snapshot: Option<String>) -> Result<External<Owner>> {
    let settings = Arc::clone(settings);
    Ok(External::new(Owner::new(match snapshot {
        Some(snapshot) => Turn::restore(&snapshot, settings).map_err(thrown)?,
        None => Turn::new(settings),
    })))
}

#[napi(catch_unwind)]
pub fn slot_of(owner: &External<Owner>) -> u32 {
    owner.0.try_into().unwrap_or(u32::MAX)
}

#[napi(catch_unwind)]
pub fn snapshot(slot: u32) -> Result<String> {
    with_turn(slot, |turn| turn.snapshot().map_err(thrown))
}

#[napi(catch_unwind)]
pub fn stopped(slot: u32) -> Result<bool> {
    with_turn(slot, |turn| Ok(turn.stopped()))
}

/// Ends the step, begins one, or does both in that order.
#[napi(catch_unwind)]
pub fn move_on(slot: u32, moves: u32) -> Result<()> {
    with_turn(slot, |turn| {
        make_moves(turn, moves);
        Ok(())
    })
}

fn make_moves(turn: &mut Turn, moves: u32) {
    if moves & END_STEP != 0 {
        turn.end_step();
    }
    if moves & BEGIN_STEP != 0 {
        turn.begin_step();
    }
}

/// Makes the `moves` first. Returns one of the actions above, or the index of the call to reuse.
#[napi(catch_unwind)]
pub fn check(
    slot: u32,
    moves: u32,
    tape: &[u16],
    length: u32,
    long: Option<Vec<Utf16String>>,
) -> Result<i32> {
    let mut tape = Tape::new(tape, length, long.as_deref());
    let head =
        CallHead { id: tape.text(), name: tape.text(), polling: tape.flag(), dedupe: tape.flag() };
    with_turn(slot, |turn| {
        make_moves(turn, moves);
        Ok(match turn.check(head, |writer| tape.replay(writer)).map_err(thrown)? {
            Action::Run if turn.last_call_needs_no_plan() => RUN_UNPLANNED,
            Action::Run => RUN,
            Action::Refuse => REFUSE,
            Action::Reuse(original) => original.try_into().unwrap_or(RUN),
        })
    })
}

#[napi(catch_unwind)]
pub fn follows_itself(slot: u32, index: u32) -> Result<bool> {
    with_turn(slot, |turn| Ok(turn.follows_itself(index as usize)))
}

#[napi(catch_unwind)]
pub fn claim(slot: u32, id: String, has_result: bool) -> Result<u32> {
    let (index, _) = with_turn(slot, |turn| turn.claim(&id, has_result).map_err(thrown))?;
    Ok(index.try_into().unwrap_or(u32::MAX))
}

/// With `PLAN`, returns the call's plan unless there is nothing to do.
#[napi(catch_unwind)]
pub fn judge(
    slot: u32,
    index: u32,
    flags: u32,
    chars: u32,
    text: Option<Utf16String>,
    media: Option<String>,
) -> Result<Option<String>> {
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
    with_turn(slot, |turn| {
        turn.judge(index as usize, returned.as_ref());
        let plan = has(PLAN).then(|| turn.plan_call(index as usize));
        plan.as_ref().filter(|plan| !plan.is_empty()).map(print).transpose()
    })
}

/// Also ends the step. Returns nothing if there is nothing to do for any call.
#[napi(catch_unwind)]
pub fn plan_step(slot: u32) -> Result<Option<String>> {
    with_turn(slot, |turn| {
        turn.end_step();
        let plans = turn.plan_step();
        (!plans.iter().all(Plan::is_empty)).then(|| print(&plans)).transpose()
    })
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
