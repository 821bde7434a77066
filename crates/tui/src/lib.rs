//! Terminal input and output for the pi coding agent.
