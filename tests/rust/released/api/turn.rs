use std::fmt::Debug;
use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use turnguard::{Action, Error, Event, Naming, Reminder, Settings, parts};

use super::Auto;

const _: &str = parts::LOST_RESULT_TEXT;

implements!(parts::Layout: Clone + Debug + Eq + Serialize + Auto);
fn read_layout(it: parts::Layout) {
    let _: Vec<parts::TextPart> = it.texts;
    let _: &'static str = it.text_type;
}
fn layout_of(items: &[Value]) -> Option<parts::Layout> {
    parts::Layout::of(items)
}
fn layout_of_parts(parts: &[Value]) -> parts::Layout {
    parts::Layout::of_parts(parts)
}
fn layout_is_text(it: &parts::Layout, index: usize) -> bool {
    parts::Layout::is_text(it, index)
}
fn layout_ending(it: &parts::Layout, parts: usize) -> Option<parts::TextPart> {
    parts::Layout::ending(it, parts)
}

implements!(parts::Plan: Clone + Debug + Default + Eq + Serialize + Auto);
fn read_plan(it: parts::Plan) {
    let _: Option<&'static str> = it.refusal;
    let _: Option<parts::Cut> = it.cut;
    let _: String = it.before;
    let _: String = it.after;
    let _: Option<Reminder> = it.reminder;
    let _: bool = it.stop_turn;
    let _: Vec<Event> = it.events;
}
fn plan_for_count(
    settings: &Settings,
    (tool_name, tool_call_id): (&str, &str),
    chars: usize,
    repeat_count: &Value,
    naming: Naming,
) -> Result<parts::Plan, Error> {
    parts::Plan::for_count(settings, (tool_name, tool_call_id), chars, repeat_count, naming)
}
fn plan_agent_core_suffix(settings: &Settings, level: u8, count: u64) -> String {
    parts::Plan::agent_core_suffix(settings, level, count)
}
fn plan_is_empty(it: &parts::Plan) -> bool {
    parts::Plan::is_empty(it)
}

const _: &str = parts::REFUSED_REPEAT_TEXT;

implements!(parts::Returned: Clone + Debug + Default + Auto);
fn build_returned(
    answer: Option<parts::Answer>,
    chars: usize,
    is_digested: bool,
    is_error: Option<bool>,
    stop_turn: bool,
) -> parts::Returned {
    parts::Returned { answer, chars, is_digested, is_error, stop_turn }
}

implements!(parts::TextPart: Copy + Debug + Eq + Serialize + Auto);
fn read_text_part(it: parts::TextPart) {
    let _: usize = it.index;
    let _: bool = it.in_resource;
}

implements!(parts::Turn: Debug + Auto);
fn turn_new(settings: Arc<Settings>) -> parts::Turn {
    parts::Turn::new(settings)
}
fn turn_restore(snapshot: &str, settings: Arc<Settings>) -> Result<parts::Turn, Error> {
    parts::Turn::restore(snapshot, settings)
}
fn turn_snapshot(it: &parts::Turn) -> Result<String, Error> {
    parts::Turn::snapshot(it)
}
const fn turn_settings(it: &parts::Turn) -> &Arc<Settings> {
    parts::Turn::settings(it)
}
const fn turn_stopped(it: &parts::Turn) -> bool {
    parts::Turn::stopped(it)
}
fn turn_begin_step(it: &mut parts::Turn) {
    parts::Turn::begin_step(it)
}
fn turn_end_step(it: &mut parts::Turn) {
    parts::Turn::end_step(it)
}
fn turn_check(
    it: &mut parts::Turn,
    head: parts::CallHead,
    write_args: impl FnOnce(&mut parts::KeyWriter) -> Result<(), parts::Unkeyable>,
) -> Result<Action, Error> {
    parts::Turn::check(it, head, write_args)
}
fn turn_last_call_needs_no_plan(it: &parts::Turn) -> bool {
    parts::Turn::last_call_needs_no_plan(it)
}
fn turn_follows_itself(it: &parts::Turn, index: usize) -> bool {
    parts::Turn::follows_itself(it, index)
}
fn turn_claim(it: &mut parts::Turn, id: &str, has_result: bool) -> Result<(usize, Action), Error> {
    parts::Turn::claim(it, id, has_result)
}
fn turn_judge(it: &mut parts::Turn, index: usize, returned: Option<&parts::Returned>) {
    parts::Turn::judge(it, index, returned)
}
fn turn_plan_call(it: &mut parts::Turn, index: usize) -> parts::Plan {
    parts::Turn::plan_call(it, index)
}
fn turn_plan_step(it: &mut parts::Turn) -> Vec<parts::Plan> {
    parts::Turn::plan_step(it)
}

implements!(parts::Answer: Clone + Debug + Display + Auto);
fn answer_of(text: &(impl parts::Text + ?Sized), media: u128) -> parts::Answer {
    parts::Answer::of(text, media)
}
fn answer_from_digest(digest: &str) -> parts::Answer {
    parts::Answer::from_digest(digest)
}

implements!(parts::AnswerReader: Default + Debug + Auto);
fn answer_reader_push(it: &mut parts::AnswerReader, slice: &str, last: bool) {
    parts::AnswerReader::push(it, slice, last)
}
fn answer_reader_finish(it: parts::AnswerReader, media: u128) -> parts::Answer {
    parts::AnswerReader::finish(it, media)
}

implements!(parts::CallHead: Clone + Debug + Default + Auto);
fn build_call_head(
    id: String,
    name: String,
    polling: Option<bool>,
    dedupe: Option<bool>,
) -> parts::CallHead {
    parts::CallHead { id, name, polling, dedupe }
}

implements!(parts::KeyWriter: Debug + Default + Auto);
fn key_writer_value(it: &mut parts::KeyWriter, value: &Value) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::value(it, value)
}
fn key_writer_raw_arguments(
    it: &mut parts::KeyWriter,
    text: &[u16],
) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::raw_arguments(it, text)
}
fn key_writer_hash(
    write: impl FnOnce(&mut parts::KeyWriter) -> Result<(), parts::Unkeyable>,
) -> Result<u128, parts::Unkeyable> {
    parts::KeyWriter::hash(write)
}
fn key_writer_null(it: &mut parts::KeyWriter) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::null(it)
}
fn key_writer_absent(it: &mut parts::KeyWriter) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::absent(it)
}
fn key_writer_bool(it: &mut parts::KeyWriter, value: bool) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::bool(it, value)
}
fn key_writer_number(it: &mut parts::KeyWriter, value: f64) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::number(it, value)
}
fn key_writer_integer(it: &mut parts::KeyWriter, digits: &str) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::integer(it, digits)
}
fn key_writer_binary(it: &mut parts::KeyWriter, data: &[u8]) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::binary(it, data)
}
fn key_writer_string(it: &mut parts::KeyWriter, units: &[u16]) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::string(it, units)
}
fn key_writer_begin_array(it: &mut parts::KeyWriter) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::begin_array(it)
}
fn key_writer_end_array(it: &mut parts::KeyWriter) {
    parts::KeyWriter::end_array(it)
}
fn key_writer_begin_object(it: &mut parts::KeyWriter) -> Result<(), parts::Unkeyable> {
    parts::KeyWriter::begin_object(it)
}
fn key_writer_member(it: &mut parts::KeyWriter, name: &[u16]) {
    parts::KeyWriter::member(it, name)
}
fn key_writer_end_object(it: &mut parts::KeyWriter) {
    parts::KeyWriter::end_object(it)
}

const _: usize = parts::MAX_ARG_DEPTH;

const _: usize = parts::MAX_ARG_VALUES;

implements!(parts::Unkeyable: Copy + Debug + Eq + std::error::Error + Display + Auto);
const _: parts::Unkeyable = parts::Unkeyable;

const _: usize = parts::SLICE_CHARS;

fn text_char_count<T: parts::Text>(it: &T) -> usize {
    parts::Text::char_count(it)
}
fn text_read<T: parts::Text>(it: &T, sink: &mut dyn FnMut(&str, bool)) {
    parts::Text::read(it, sink)
}

implements!(&str: parts::Text);

struct OwnText;

impl parts::Text for OwnText {
    fn char_count(&self) -> usize {
        0
    }

    fn read(&self, _sink: &mut dyn FnMut(&str, bool)) {}
}
