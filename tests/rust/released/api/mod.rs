//! A program that uses every released item with its exact signature, so a break fails to compile.
//!
//! It builds each struct and matches each enum that is not `#[non_exhaustive]` in full.

#![allow(dead_code, deprecated, reason = "compiling it is the test")]
#![allow(clippy::all, clippy::pedantic, reason = "the signatures are those that were released")]

use std::panic::{RefUnwindSafe, UnwindSafe};

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            check::<$type>();
        };
    };
}

mod cap;
mod guard;
mod options;
mod saving;
mod turn;

trait Auto: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> Auto for T {}
