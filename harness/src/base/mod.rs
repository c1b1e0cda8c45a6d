//! The ground floor: what any module may use, and that uses no other.

pub mod error;
pub mod escape;
pub mod hash;
pub mod invocation;
pub mod number;
pub mod owned;
pub mod secret;
pub mod text;
pub mod units;
pub mod value;
