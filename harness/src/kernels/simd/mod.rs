//! Chooses an instruction set at run time. Every choice gives the same bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod plain;
#[cfg(target_arch = "x86_64")]
mod single;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(super) use plain::{GROUP, Group, SPOTS, below, merge_new, scale};
pub(crate) use plain::{Isa, Plain};
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::{Avx2, Avx512};

/// An instruction set that this CPU is known to have. The default is the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd(pub(crate) Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Plain,
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
}

impl Simd {
    /// Portable code, which every CPU runs.
    pub const PLAIN: Self = Self(Level::Plain);

    /// All that this CPU has, the widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let levels = [
            #[cfg(target_arch = "x86_64")]
            Avx512::detect().map(Level::Avx512),
            #[cfg(target_arch = "x86_64")]
            Avx2::detect().map(Level::Avx2),
            Some(Level::Plain),
        ];
        levels.into_iter().flatten().map(Self)
    }

    /// What it is called.
    pub fn name(self) -> &'static str {
        match self.0 {
            Level::Plain => "plain",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "AVX2",
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "AVX-512",
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
impl Isa for Simd {}

impl Default for Simd {
    fn default() -> Self {
        static WIDEST: std::sync::OnceLock<Simd> = std::sync::OnceLock::new();
        *WIDEST.get_or_init(|| Self::available().next().unwrap_or(Self::PLAIN))
    }
}

/// Compiles `$body` once for each instruction set, and runs the copy for `$simd` with `$isa` as
/// its [`Isa`]. Only what is inlined into the body gains, hence the `inline(always)` on kernels.
macro_rules! dispatch {
    ($simd:expr, |$isa:ident| $body:expr) => {{
        use $crate::kernels::simd::{Isa, Level, Plain};
        match $simd.0 {
            Level::Plain => Plain.run(
                #[inline(always)]
                |$isa| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(isa) => isa.run(
                #[inline(always)]
                |$isa| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(isa) => isa.run(
                #[inline(always)]
                |$isa| $body,
            ),
        }
    }};
}
pub(crate) use dispatch;
