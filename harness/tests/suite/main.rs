//! All integration tests, in one program so that they link once.

mod advice;
mod api;
mod baseline;
mod common;
mod conformance;
mod failures;
mod families;
mod faults;
mod fit;
mod gate;
mod history;
mod imports;
mod kernels;
mod key_files;
mod keys;
mod library;
mod mangled;
mod membership;
mod meter;
mod ownership;
mod reference;
mod repeatable;
mod reports;
mod secrets;
mod specs;
mod varying;
