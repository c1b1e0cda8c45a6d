//! Where a structure is to live, which decides the variants that advice ranks.

use clap::ValueEnum;

use crate::models::allocator;
use crate::record::heap::AMPLE;
use crate::record::metric::{ALLOCATIONS, FOOTPRINT_BYTES, LIVE_BYTES, PEAK_BYTES};
use crate::record::{Expect, Model};
use crate::variant::{Setup, Variant};

/// What a variant says that it needs.
pub(super) const JAVA: &str = "Java";
pub(super) const REDIS: &str = "a Redis server";
#[cfg(feature = "redis")]
pub(super) const JAVA_AND_REDIS: &str = "Java and a Redis server";

/// A server's RSS is up to this many times its `used_memory`, once it has grown its tables.
const FRAGMENTED: f64 = 1.3;

/// Where a structure is to live.
#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub enum Runtime {
    /// In a Rust program
    #[default]
    Rust,
    /// On the heap of the `java` that is on the PATH
    Jvm,
    /// In a Redis server
    Redis,
}

impl Runtime {
    /// Whether `variant` keeps its bytes here.
    pub(crate) fn holds(self, variant: &Variant) -> bool {
        match self {
            Self::Rust => variant.needs.is_none(),
            Self::Jvm => variant.needs == Some(JAVA),
            Self::Redis => variant.needs.is_some_and(|needs| needs.ends_with(REDIS)),
        }
    }

    /// What must be installed before its models can be asked.
    pub(crate) fn missing(self) -> Option<String> {
        let remedy = "advice for the JVM asks it for the sizes of its objects, so install Java";
        (self == Self::Jvm).then(|| super::missing("java".as_ref(), remedy)).flatten()
    }

    /// The model that advice goes by.
    pub(crate) fn expect(self, variant: &Variant, setup: &Setup) -> Model {
        match self {
            #[cfg(feature = "redis")]
            Self::Redis => super::redis::advised(variant, setup),
            _ => variant.expect(setup),
        }
    }

    /// Adds the most memory that a structure may need here: its footprint or, on the JVM, its heap.
    pub(crate) fn with_footprint(self, model: Model) -> Model {
        let Some((live, peak)) = model.get(&LIVE_BYTES).zip(model.get(&PEAK_BYTES)) else {
            return model;
        };
        let (highest, blocks) = (peak.ends().1, model.get(&ALLOCATIONS).map_or(0.0, Expect::value));
        let most = match self {
            Self::Rust => allocator::most_footprint(live.value(), highest, blocks),
            Self::Jvm => AMPLE * highest,
            Self::Redis => FRAGMENTED * highest,
        };
        model.with(&FOOTPRINT_BYTES, Expect::between(0.0, peak.value(), most))
    }

    /// Returns how the advised structure must be laid out to have the bytes of `model`.
    pub(crate) fn describe_layout(self, model: &Model) -> Option<&String> {
        model.notes.first().filter(|_| self == Self::Redis)
    }

    /// What its figures leave out, and how to get it.
    pub(crate) fn caution(self) -> Option<&'static str> {
        match self {
            Self::Rust => None,
            Self::Jvm => {
                Some("The heap must be larger than the peak: --verify finds the -Xmx to set.")
            }
            Self::Redis => Some(
                "--verify measures it on your server. redis-set is sized for Redis 7.0, and later ones take less.",
            ),
        }
    }
}
