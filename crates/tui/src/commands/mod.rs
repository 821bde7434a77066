//! What each slash command does on screen.
