//! The error of loading a kernel.

use std::fmt::{self, Display};

/// Why some bytes cannot be loaded as a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadBytes(pub(super) String);

impl BadBytes {
    pub(super) fn unless(sound: bool, fault: impl Display) -> Result<(), Self> {
        if sound { Ok(()) } else { Err(Self(fault.to_string())) }
    }
}

impl Display for BadBytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadBytes {}
