mod json;
mod patch;
mod prepare;
mod request;
pub use prepare::{BodyChanges, Preparation, PreparedRequest, prepare_request};
pub use request::RequestFormat;
