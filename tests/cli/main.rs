//! End-to-end tests of the binary: commands, sessions, configuration and scripting.
