//! What a harness can do, and how that is known. Only what a probe has seen is relied on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Each has a probe of the same name. They run in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Capability {
    Discovery,
    Continuation,
    SafeMaterialization,
    LongTurn,
    Serialization,
    Concurrency,
    ExactCancel,
    StreamIsolation,
    Permissions,
    FailureIsolation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Support {
    Unsupported,
    /// It says so in its greeting.
    Advertised,
    /// The source of the pinned version has it.
    SourceSupported,
    Verified,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mediation {
    /// It has not been seen to ask, or it does not keep to the answer.
    #[default]
    Unsupported,
    /// It decides by itself, and never asks.
    NativePolicy,
    /// It asks before commands and edits, and keeps to the answer.
    Mediated,
    /// It does that for only one of the two.
    Partial,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    #[serde(rename = "capabilities")]
    pub support: BTreeMap<Capability, Support>,
    pub approvals: Mediation,
    /// How many of its sessions may have a turn at once.
    pub max_concurrent: usize,
}

impl Capability {
    pub const ALL: [Self; 10] = [
        Self::Discovery,
        Self::Continuation,
        Self::SafeMaterialization,
        Self::LongTurn,
        Self::Serialization,
        Self::Concurrency,
        Self::ExactCancel,
        Self::StreamIsolation,
        Self::Permissions,
        Self::FailureIsolation,
    ];
}

impl Capabilities {
    pub fn has(&self, capability: Capability) -> bool {
        self.support[&capability] == Support::Verified
    }
}
