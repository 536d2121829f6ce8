//! Turns are known to JavaScript by a number. Passing an `External` instead would cost 130 ns a
//! call in napi's checks.

use std::cell::RefCell;

use turnguard::parts::Turn;

use crate::json::Result;

#[derive(Default)]
struct Slots {
    turns: Vec<Option<Box<Turn>>>,
    free: Vec<usize>,
}

thread_local! {
    static SLOTS: RefCell<Slots> = RefCell::default();
}

/// Frees its slot when JavaScript collects it, which happens on the thread that made it.
#[derive(Debug)]
pub struct Owner(pub usize);

impl Owner {
    pub fn new(turn: Turn) -> Self {
        SLOTS.with_borrow_mut(|Slots { turns, free }| {
            let slot = free.pop().unwrap_or(turns.len());
            match turns.get_mut(slot) {
                Some(freed) => *freed = Some(Box::new(turn)),
                None => turns.push(Some(Box::new(turn))),
            }
            Self(slot)
        })
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // A worker's slots may go before its handles do.
        let _ = SLOTS.try_with(|slots| {
            if let Ok(mut slots) = slots.try_borrow_mut() {
                slots.turns.get_mut(self.0).map(Option::take);
                slots.free.push(self.0);
            }
        });
    }
}

/// `work` must not call into JavaScript.
pub fn with_turn<T>(slot: u32, work: impl FnOnce(&mut Turn) -> Result<T>) -> Result<T> {
    SLOTS.with_borrow_mut(|slots| match slots.turns.get_mut(slot as usize) {
        Some(Some(turn)) => work(turn),
        _ => Err(napi::Error::new("internal", "the turn was freed")),
    })
}
