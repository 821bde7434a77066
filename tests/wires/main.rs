//! End-to-end tests of the binary against each provider wire.
