//! The `[keys]` table of a spec.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::FileKeys;
use crate::models::zipf::Zipf;

/// Where keys come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "source", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum KeySource {
    /// Distinct random integers.
    U64,
    /// Distinct strings of 64 hex digits.
    Sha256Hex,
    /// Distinct ASCII strings.
    Text {
        /// Bytes in each.
        length: u64,
    },
    /// Distinct random integers below a limit.
    Ids {
        /// The limit.
        universe: u64,
    },
    /// The ids from 0 up, in order.
    Sequential {
        /// The limit that they are below.
        universe: u64,
    },
    /// Runs of consecutive ids, at random places.
    Clustered {
        /// The limit that they are below.
        universe: u64,
        /// Ids in each run.
        cluster: u64,
    },
    /// A skewed stream with repeats.
    Zipf {
        /// How many keys it draws from.
        distinct: u64,
        /// Its skew.
        exponent: f64,
        /// Bytes in a key, or `None` for integers.
        length: Option<u64>,
    },
    /// The user's own keys.
    File(FileKeys),
}

impl KeySource {
    /// Whether keys are [`Key::Text`](super::Key::Text).
    pub fn is_text(&self) -> bool {
        match self {
            Self::File(file) => !file.has_ids(),
            _ => matches!(
                self,
                Self::Sha256Hex | Self::Text { .. } | Self::Zipf { length: Some(_), .. }
            ),
        }
    }

    /// Whether [`Key::int`](super::Key::int) gives uniform values in a random order, as a hash does.
    pub fn is_uniform(&self) -> bool {
        self.is_text() || matches!(self, Self::U64 | Self::Ids { .. } | Self::Zipf { .. })
    }

    /// What to set under `[keys]` for ids below a limit, as the end of a message.
    pub(crate) fn how_to_get_ids(&self) -> &'static str {
        match self {
            Self::File(file) if file.has_ids() => "under [keys], set `universe`",
            Self::File(_) => "under [keys], set type = \"integer\"",
            _ => "under [keys], set source = \"ids\"",
        }
    }

    /// The limit that ids are below.
    pub fn universe(&self) -> Option<u64> {
        match self {
            Self::Ids { universe }
            | Self::Sequential { universe }
            | Self::Clustered { universe, .. } => Some(*universe),
            Self::File(file) => file.universe.or_else(|| file.largest?.checked_add(1)),
            _ => None,
        }
    }

    /// How many different keys of this kind there could be, up to 2^1000.
    pub(crate) fn possible(&self) -> f64 {
        let bits = 8 * self.lengths().0.into_keys().max().unwrap_or(8);
        self.universe().map_or((bits.min(1000) as f64).exp2(), |universe| universe as f64)
    }

    /// Whether the stream draws from a fixed set of keys, so that new ones come ever more rarely.
    pub(crate) fn repeats(&self) -> bool {
        matches!(self, Self::Zipf { .. })
    }

    /// The law of a Zipf stream.
    pub(crate) fn zipf(&self) -> Option<Zipf> {
        match *self {
            Self::Zipf { distinct, exponent, .. } => Some(Zipf::new(distinct, exponent)),
            _ => None,
        }
    }

    /// How many distinct keys it can make up, or `u64::MAX` if that many or more.
    pub fn space(&self) -> u64 {
        match *self {
            Self::Text { length } | Self::Zipf { length: Some(length), .. } if length <= 10 => {
                1 << (6 * length)
            }
            _ => self.universe().unwrap_or(u64::MAX),
        }
    }

    /// The bytes of the longest key.
    pub fn longest(&self) -> u64 {
        match self {
            Self::File(file) if !file.has_ids() => {
                file.lengths.0.keys().next_back().copied().unwrap_or(0)
            }
            Self::Sha256Hex => 64,
            Self::Text { length } | Self::Zipf { length: Some(length), .. } => *length,
            _ => 8,
        }
    }

    /// The lengths of the keys' bytes.
    pub fn lengths(&self) -> Lengths {
        match self {
            Self::File(file) if !file.has_ids() => file.lengths.clone(),
            _ => Lengths(BTreeMap::from([(self.longest(), 1)])),
        }
    }
}

/// How many keys there are of each length.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub struct Lengths(pub BTreeMap<u64, u64>);

impl From<Vec<(u64, u64)>> for Lengths {
    fn from(pairs: Vec<(u64, u64)>) -> Self {
        Self(pairs.into_iter().collect())
    }
}

impl From<Lengths> for Vec<(u64, u64)> {
    fn from(lengths: Lengths) -> Self {
        lengths.0.into_iter().collect()
    }
}

impl Lengths {
    /// The mean of what a key costs, and the standard error of that mean.
    pub(crate) fn mean(&self, cost: impl Fn(u64) -> u64) -> (f64, f64) {
        let sum = |of: &dyn Fn(f64) -> f64| {
            self.0
                .iter()
                .map(|(&length, &count)| count as f64 * of(cost(length) as f64))
                .sum::<f64>()
        };
        let count = sum(&|_| 1.0);
        let mean = sum(&|cost| cost) / count;
        (mean, sum(&|cost| (cost - mean).powi(2)).sqrt() / count)
    }
    /// The least, the expected and the most that `n` of these keys cost, where `cost` rises with
    /// length. More keys than were seen are taken to be like those seen.
    pub fn total(&self, n: u64, cost: impl Fn(u64) -> u64) -> [f64; 3] {
        let seen: u64 = self.0.values().sum();
        let sum = |pairs: &mut dyn Iterator<Item = (&u64, &u64)>| {
            let mut left = n;
            let part = |(&length, &count): (&u64, &u64)| {
                let taken = count.min(left);
                left -= taken;
                taken as f64 * cost(length) as f64
            };
            pairs.map(part).sum::<f64>()
        };
        let (least, most) = (sum(&mut self.0.iter()), sum(&mut self.0.iter().rev()));
        let all: f64 =
            self.0.iter().map(|(&length, &count)| count as f64 * cost(length) as f64).sum();
        let expected = (all * n as f64 / seen.max(1) as f64).round();
        match self.0.len() {
            0 | 1 => [expected; 3],
            // Keys that nobody has seen may be longer or shorter; 5% is an allowance, not a bound.
            _ if n > seen => [0.95, 1.0, 1.05].map(|share| (share * expected).round()),
            _ => [least, expected, most],
        }
    }
}
