//! Extensions, hooks and reloads, through the binary. `scripts/test` installs the Node and the examples that they use.

mod api;
mod examples;
mod examples_on_screen;
mod faults;
mod hooks;
mod loading;
mod protocol;
mod reload;
mod site;
mod workers;

testkit::stage!();
