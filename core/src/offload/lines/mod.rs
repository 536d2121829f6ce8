//! A text's lines as a person would read them, which previews, pages and search agree on.

mod form;
mod terminal;

pub(crate) use form::{Breaks, Form, SAMPLE_BYTES};
pub(crate) use terminal::{
    cleaned, cleaned_and_red, is_binary, is_plain, junk_in, unfinished_escape,
};
