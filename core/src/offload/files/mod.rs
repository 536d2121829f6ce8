//! The saved files: their folder, names and quota.

mod folder;
mod names;
mod quota;
mod shared;
mod spool;

pub(crate) use folder::Folder;
pub use names::{FileName, Namer};
pub(crate) use names::{MAX_PATH_BYTES, NAME_BYTES, file_name, is_saved_name, saved_names_in};
pub(crate) use quota::Spared;
pub(crate) use shared::Shared;
pub(crate) use spool::Spool;
