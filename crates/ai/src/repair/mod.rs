//! Pure functions that turn whatever happened into something that a provider or a tool accepts.

pub(crate) mod arguments;
pub(crate) mod history;
pub(crate) mod names;
