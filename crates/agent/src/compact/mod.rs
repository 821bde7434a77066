//! Making a conversation fit its window: what to prune, where to cut, and a model's summary of what is cut.

mod plan;
mod summary;
mod transcript;

pub use plan::{Shrink, WindowShares, shrink};
pub use summary::{Summariser, Summary};
