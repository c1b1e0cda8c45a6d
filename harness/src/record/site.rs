//! Which lines of the user's code hold a subject's bytes.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use super::Series;
use super::series::Phase;

const SITE: &str = "site";
const STACK: &str = "stack";
/// What is known of a site at one size, by the names of the metrics that sites add up to.
pub const COLUMNS: [&str; 4] = ["live_bytes", "blocks", "steady_bytes", "drained_bytes"];

/// A place in the user's code. With no debug information it has only its function.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
    /// A hash of the line's text, by which it is known after it has moved.
    pub code: String,
}

impl Frame {
    pub fn named(function: &str) -> Self {
        Self { function: function.into(), ..Self::default() }
    }

    fn read(text: &str) -> Self {
        let mut parts = text.split('\t');
        let [function, file, line, code] =
            [(); 4].map(|()| parts.next().unwrap_or_default().to_string());
        Self { function, file, line: line.parse().unwrap_or(0), code }
    }

    fn write(&self) -> String {
        [&self.function, &self.file, &self.line.to_string(), &self.code]
            .map(|part| part.replace(['\t', '\n'], " "))
            .join("\t")
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.file.is_empty() {
            true => f.write_str(&self.function),
            false => write!(f, "{} ({}:{})", self.function, self.file, self.line),
        }
    }
}

/// For each stack of the user's frames, innermost first, its [`COLUMNS`] at each size.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sites(pub BTreeMap<Vec<Frame>, BTreeMap<u64, [u64; 4]>>);

impl Sites {
    pub fn of(all: &[Series]) -> Self {
        let site = |series: &Series| {
            Some((
                series.labels.get(STACK)?.split('\n').map(Frame::read).collect(),
                series.rows(COLUMNS).collect(),
            ))
        };
        Self(all.iter().filter(|series| series.name == SITE).filter_map(site).collect())
    }

    /// The same, taken out of `all`.
    pub fn take(all: &mut Vec<Series>) -> Self {
        let sites = Self::of(all);
        all.retain(|series| series.name != SITE);
        sites
    }

    pub fn add(&mut self, stack: &[Frame], n: u64, figures: [u64; 4]) {
        let row = self.0.entry(stack.to_vec()).or_default().entry(n).or_default();
        row.iter_mut()
            .zip(figures)
            .for_each(|(total, figure)| *total = total.saturating_add(figure));
    }

    /// Adds `other`, with each stack cut to its `depth` innermost frames.
    pub fn merge(&mut self, other: &Self, depth: usize) {
        for (stack, rows) in &other.0 {
            rows.iter()
                .for_each(|(&n, &figures)| self.add(&stack[..depth.min(stack.len())], n, figures));
        }
    }

    /// The same bytes, by the innermost frame alone.
    pub fn without_callers(&self) -> Self {
        let mut sites = Self::default();
        sites.merge(self, 1);
        sites
    }

    pub fn series(&self) -> impl Iterator<Item = Series> {
        self.0.iter().map(|(stack, rows)| Series {
            labels: [(STACK.into(), Vec::from_iter(stack.iter().map(Frame::write)).join("\n"))]
                .into(),
            ..Series::new(SITE, Phase::FINISH, COLUMNS, rows.clone().into_iter().collect())
        })
    }
}
