//! The transcript, driven by events and read from the screen.

mod cells;
mod monkey;
mod screen;
mod scrollback;
mod view;
