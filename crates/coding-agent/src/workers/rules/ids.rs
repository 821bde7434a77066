//! Names for what the control plane keeps. Each is a position in a list that only grows, shown as in `t1`.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Rises with every lease and every check. A report that carries an older one comes from work that has been replaced.
pub type Fence = u64;

macro_rules! id {
    ($name:ident, $letter:literal) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub usize);

        impl $name {
            pub fn parse(text: &str) -> Option<Self> {
                text.trim().strip_prefix($letter)?.parse::<usize>().ok()?.checked_sub(1).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                write!(formatter, "{}{}", $letter, self.0 + 1)
            }
        }
    };
}

id!(TaskId, 't');
id!(WorkerId, 'w');
id!(RequestId, 'a');
