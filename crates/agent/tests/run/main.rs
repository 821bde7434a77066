//! The loop, with an in-memory host and toy tools, against the scripted server.

mod calls;
mod endings;
mod host;
mod queues;
mod toys;
