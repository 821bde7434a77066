//! What the front ends that another program drives have in common.

mod ask;
mod link;
mod stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use coding_agent::{Error, images};

pub(crate) use ask::{Ask, Effect, Topic};
pub(crate) use link::Link;
pub(crate) use stdio::{Incoming, Outgoing, serve};

pub(crate) fn decode(base64: &str) -> Result<Vec<u8>, Error> {
    let bytes = BASE64_STANDARD.decode(base64);
    bytes.map_err(|error| Error::usage(format!("an attachment is not base64: {error}"), "encode it, with padding"))
}

/// Shrunk if need be, and with its real type: one that a provider refuses would stay in the history.
pub(crate) fn image(base64: &str) -> Result<ai::Image, Error> {
    let image = images::prepare(&decode(base64)?).and_then(|image| image.ok_or_else(|| "it does not decode".into()));
    image.map_err(|reason| Error::usage(format!("cannot use an image: {reason}"), "send a PNG, JPEG, GIF or WebP"))
}
