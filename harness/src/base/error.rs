//! Tells the user's mistakes from the tool's failures, since they exit with different codes.

use std::fmt::{self, Display};

/// Bad usage, spec or input.
#[derive(Debug)]
pub struct BadInput(pub String);

impl Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Returns a [`BadInput`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::base::error::BadInput(format!($($message)*)).into())
    };
}
pub(crate) use refuse;

/// Blames an error on the input.
pub trait Blame<T> {
    /// Turns the error into a [`BadInput`] that starts with `what`.
    fn bad_input(self, what: impl Display) -> anyhow::Result<T>;
}

impl<T, E: Display> Blame<T> for Result<T, E> {
    fn bad_input(self, what: impl Display) -> anyhow::Result<T> {
        self.map_err(|cause| BadInput(format!("{what}: {cause:#}")).into())
    }
}

/// "did you mean" the closest name or, where none is close, a list of them.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        None => "there are none to choose from".into(),
        Some(best) if likeness(best) > 0.75 => format!("did you mean `{best}`?"),
        Some(_) => format!("choose from `{}`", known[..known.len().min(30)].join("`, `")),
    }
}
