//! What a server's refusals have taught about one model.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::CapField;
use crate::call::provider_errors::MIN_USEFUL_ROOM;

/// After this many model calls the original cap is tried again. That costs one refusal in a
/// hundred calls, and no wrong lesson outlives it.
const LIFE_CALLS: u32 = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Learned {
    pub window: Option<u64>,
    pub ceiling: Option<u64>,
    pub field: Option<CapField>,
    /// A request with no cap was refused for a default that is higher than this.
    pub default_exceeds: Option<u64>,
    /// The default is too low, and this cap is sent in its place.
    pub instead_of_default: Option<u64>,
}

impl Learned {
    /// These lessons, and the `older` ones that they don't replace.
    pub(super) fn or(self, older: Self) -> Self {
        Self {
            window: self.window.or(older.window),
            ceiling: self.ceiling.into_iter().chain(older.ceiling).min(),
            field: self.field.or(older.field),
            default_exceeds: self.default_exceeds.max(older.default_exceeds),
            instead_of_default: self.instead_of_default.or(older.instead_of_default),
        }
    }
}

/// Clones share the lessons.
#[derive(Clone, Debug, Default)]
pub(super) struct Lessons(Arc<Mutex<Memory>>);

#[derive(Debug, Default)]
struct Memory {
    learned: Learned,
    /// The calls begun since the oldest lesson.
    age: u32,
}

impl Lessons {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The lessons for a new call, before which a prompt of `measured` tokens was answered.
    pub(super) fn recall(&self, measured: Option<u64>) -> Learned {
        let mut memory = self.memory();
        // Trying a low default again would cost a cut reply, not just a refusal.
        let lasting =
            Learned { instead_of_default: memory.learned.instead_of_default, ..Learned::default() };
        if memory.learned == lasting || memory.age >= LIFE_CALLS {
            *memory = Memory { learned: lasting, age: 0 };
        } else {
            memory.age = memory.age.saturating_add(1);
        }
        memory.learned.window.take_if(|window| measured > Some(*window));
        memory.learned
    }

    /// Keeps what is plausible: no model is too small for a useful answer.
    pub(super) fn keep(&self, lesson: Learned) {
        let plausible = |tokens: Option<u64>| tokens.filter(|tokens| *tokens >= MIN_USEFUL_ROOM);
        let (window, ceiling) = (plausible(lesson.window), plausible(lesson.ceiling));
        let learned = &mut self.memory().learned;
        *learned = Learned { window, ceiling, ..lesson }.or(*learned);
    }

    /// Takes back a lesson that cured nothing, unless another call has replaced it.
    pub(super) fn forget(&self, lesson: Learned) {
        fn unless_replaced<T: Copy + PartialEq>(kept: &mut Option<T>, taught: Option<T>) {
            kept.take_if(|kept| taught == Some(*kept));
        }
        let learned = &mut self.memory().learned;
        // A ceiling that was lowered past belief was kept as it stood before that.
        learned.ceiling.take_if(|kept| lesson.ceiling.is_some_and(|taught| taught <= *kept));
        unless_replaced(&mut learned.window, lesson.window);
        unless_replaced(&mut learned.field, lesson.field);
        unless_replaced(&mut learned.default_exceeds, lesson.default_exceeds);
        unless_replaced(&mut learned.instead_of_default, lesson.instead_of_default);
    }
}
