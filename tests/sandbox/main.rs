//! What commands and file tools can and cannot do in the sandbox.
