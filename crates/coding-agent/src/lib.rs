//! The policy of pi: what a session may do, what it remembers, and the one facade that front ends use.

pub mod grant;
pub mod images;
pub mod tools;
