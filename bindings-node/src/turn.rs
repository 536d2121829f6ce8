//! Core's state machine.

use std::sync::Arc;

use napi::Either;
use napi::bindgen_prelude::Utf16String;
use napi_derive::napi;
use turnguard::Action;
use turnguard::parts::{Answer, CallHead, Returned, Turn};

use crate::json::{Result, print, thrown};
use crate::output::media_hash;
use crate::settings::SettingsHandle;
use crate::tape::replay;
use crate::utf8::with_utf8;

#[napi(object)]
#[derive(Debug)]
pub struct ResultFacts {
    pub chars: u32,
    /// Without it, the sample is the whole text.
    pub digest: Option<String>,
    pub has_own_digest: bool,
    pub media: Option<String>,
    pub is_error: Option<bool>,
    pub stop_turn: bool,
}

#[napi]
#[derive(Debug)]
pub struct TurnHandle(Turn);

#[napi]
impl TurnHandle {
    #[napi(constructor, catch_unwind)]
    pub fn new(settings: &SettingsHandle, snapshot: Option<String>) -> Result<Self> {
        let settings = Arc::clone(settings);
        Ok(Self(match snapshot {
            Some(snapshot) => Turn::restore(&snapshot, settings).map_err(thrown)?,
            None => Turn::new(settings),
        }))
    }

    #[napi(catch_unwind)]
    pub fn snapshot(&self) -> Result<String> {
        self.0.snapshot().map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn stopped(&self) -> bool {
        self.0.stopped()
    }

    #[napi(catch_unwind)]
    pub fn forget(&mut self) {
        self.0.forget();
    }

    #[napi(catch_unwind)]
    pub fn begin_step(&mut self) {
        self.0.begin_step();
    }

    #[napi(catch_unwind)]
    pub fn end_step(&mut self) {
        self.0.end_step();
    }

    /// A call that was cut off has no `tape`. A number is the index of the call to reuse.
    #[napi(catch_unwind, ts_return_type = "'run' | 'refuse' | number")]
    pub fn check(
        &mut self,
        id: String,
        name: String,
        polling: Option<bool>,
        dedupe: Option<bool>,
        tape: Option<Utf16String>,
    ) -> Result<Either<&'static str, u32>> {
        let head = CallHead { id, name, polling, dedupe };
        let action = match tape {
            Some(tape) => self.0.check(head, |writer| replay(&tape, writer)),
            None => self.0.check_cut_off(head),
        };
        Ok(match action.map_err(thrown)? {
            Action::Run => Either::A("run"),
            Action::Refuse => Either::A("refuse"),
            Action::Reuse(original) => Either::B(for_javascript(original)),
        })
    }

    #[napi(catch_unwind)]
    pub fn follows_itself(&self, index: u32) -> bool {
        self.0.follows_itself(index as usize)
    }

    #[napi(catch_unwind)]
    pub fn claim(&mut self, id: String, has_result: bool) -> Result<u32> {
        Ok(for_javascript(self.0.claim(&id, has_result).map_err(thrown)?.0))
    }

    /// A call that did not run has no `facts`.
    #[napi(catch_unwind)]
    pub fn judge(&mut self, index: u32, sample: Utf16String, facts: Option<ResultFacts>) {
        let (turn, index) = (&mut self.0, index as usize);
        let Some(facts) = facts else { return turn.judge(index, None) };
        let answer = with_utf8(&sample, |sample| {
            turn.weigh(index, sample);
            let read = || Answer::of(&sample, media_hash(facts.media.as_deref()));
            let answer = || facts.digest.as_deref().map_or_else(read, Answer::from_digest);
            turn.settings().reads_answers().then(answer)
        });
        let ResultFacts { chars, has_own_digest: is_digested, is_error, stop_turn, .. } = facts;
        let returned = Returned { answer, chars: chars as usize, is_digested, is_error, stop_turn };
        turn.judge(index, Some(&returned));
    }

    #[napi(catch_unwind)]
    pub fn plan_call(&mut self, index: u32) -> Result<String> {
        print(&self.0.plan_call(index as usize))
    }

    #[napi(catch_unwind)]
    pub fn plan_step(&mut self) -> Result<String> {
        print(&self.0.plan_step())
    }
}

fn for_javascript(index: usize) -> u32 {
    index.try_into().unwrap_or(u32::MAX)
}
