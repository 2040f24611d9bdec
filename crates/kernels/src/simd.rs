//! The choice of vector instructions, and arithmetic that gives the same bits on all of them.

/// AVX2 was asked for on a CPU without it.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("this CPU has no AVX2; use --simd auto")]
pub struct NoAvx2;

/// Which vector instructions to use. The results are the same bytes on all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Simd {
    /// The widest that the CPU has.
    #[default]
    Auto,
    /// AVX2 with FMA, even where AVX-512 is available.
    Avx2,
    /// What every CPU of this architecture has. On x86 that is slow, as FMA must be emulated.
    Portable,
}

impl Simd {
    /// The level that this choice gives on this CPU: `avx512`, `avx2` or `portable`.
    pub fn level_name(self) -> Result<&'static str, NoAvx2> {
        Ok(match self.level()? {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            Level::Portable(_) => "portable",
        })
    }

    /// The level that was asked for, if this CPU has it.
    pub fn level(self) -> Result<Level, NoAvx2> {
        #[cfg(target_arch = "x86_64")]
        {
            let detected = fearless_simd::Level::new();
            match (self, detected.as_avx512(), detected.as_avx2()) {
                (Self::Auto, Some(token), _) => return Ok(Level::Avx512(token)),
                (Self::Auto | Self::Avx2, _, Some(token)) => return Ok(Level::Avx2(token)),
                _ => {}
            }
        }
        if self == Self::Avx2 { Err(NoAvx2) } else { Ok(Level::Portable(baseline())) }
    }
}

/// Proof that the CPU has a set of instructions.
///
/// `fearless_simd` has a level for SSE4.2 too. Without FMA it gains nothing here, and leaving it
/// out saves a quarter of the build.
#[derive(Debug, Clone, Copy)]
pub enum Level {
    /// AVX-512, as on Ice Lake.
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::x86::Avx512),
    /// AVX2 with FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::x86::Avx2),
    /// What every CPU of the architecture has.
    Portable(Baseline),
}

cfg_select! {
    target_arch = "x86_64" => {
        type Baseline = fearless_simd::x86::Sse2;

        fn baseline() -> Baseline {
            fearless_simd::Level::baseline().as_sse2().expect("x86-64 includes SSE2")
        }
    }
    all(target_arch = "aarch64", target_feature = "neon") => {
        type Baseline = fearless_simd::aarch64::Neon;

        fn baseline() -> Baseline {
            fearless_simd::Level::baseline().as_neon().expect("the target includes NEON")
        }
    }
    _ => {
        type Baseline = fearless_simd::Fallback;

        fn baseline() -> Baseline {
            Baseline::new()
        }
    }
}

/// Hints that the line at `address` will soon be read. Any address will do.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn prefetch(simd: impl fearless_simd::Simd, address: *const i8) {
    fearless_simd::kernel!(
        #[inline(always)]
        fn hint(_token: Sse2, address: *const i8) {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
        }
    );
    if let Some(token) = simd.level().as_sse2() {
        hint(token, address);
    }
}

/// Stable Rust has no such hint for other CPUs.
#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn prefetch(_: impl fearless_simd::Simd, _: *const i8) {}

/// Whether the level has 32 registers of a cache line each.
pub(crate) const fn is_wide<S: fearless_simd::Simd>() -> bool {
    size_of::<S::f32s>() == 64
}

/// Compiles an expression once for each level, and runs it at `$level`.
///
/// Everything that it calls must be `#[inline(always)]`, closures included. What is not inlined is
/// compiled for the baseline, and is then right but several times slower.
#[macro_export]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512($simd) => $crate::dispatch!(@at $simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2($simd) => $crate::dispatch!(@at $simd, $body),
            $crate::simd::Level::Portable($simd) => $crate::dispatch!(@at $simd, $body),
        }
    };
    (@at $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}
pub use dispatch;

/// Every level that this CPU has, the best first.
pub fn levels() -> Vec<Level> {
    [Simd::Auto, Simd::Avx2, Simd::Portable].iter().filter_map(|simd| simd.level().ok()).collect()
}
