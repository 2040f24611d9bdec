//! Takes a path by turns: kicks, and Runge–Kutta steps of the ODE between them.
//!
//! A panel of length H has two steps, and kicks at its beginning, middle and end, with Simpson's
//! weights 1/6, 2/3 and 1/6 for their variances. The spread of a mode that relaxes at the rate λ is
//! then right to order (λH)⁴. The coarse twin takes one step, between two kicks.
//!
//! The length of a panel follows from what the path has met before, and no kick is ever taken back:
//! rejecting steps by their noise would bias it.

use ndarray::{Array1, Zip};
use orderpar_math::numbers::sorted_distinct;
use orderpar_math::work;
use rand::{Rng, SeedableRng};

use super::process::{Lost, Process};
use super::{Path, Walker};
use crate::Random;
use crate::gauge::reach;

/// λH at the typical rate λ with which a kick relaxes. Simpson's rule then errs by about 1% in the
/// spread.
const RELAXATION: f64 = 1.2;

/// The distance between the steps of second and of fourth order that is aimed at, in units of the
/// scales. The latter then errs by about 1e-5.
const STEP_ERROR: f64 = 3e-3;

/// A step that errs by so many times more is halved, down to this many times.
const TOO_ROUGH: f64 = 8.0;
const MOST_HALVINGS: u32 = 16;

/// The largest change that a panel's noise may typically make, in units of the scales.
const LARGEST_KICK: f64 = 0.3;

/// A probe of the rate is a kick at N or at this size, if that is less, so that it stands out from
/// round-off. There is one for so many panels.
const LARGEST_PROBED_SIZE: f64 = 1e6;
const PANELS_PER_PROBE: u32 = 4;

/// A [`Walker`] for any [`Process`].
pub(crate) struct Splitting<'a, P> {
    process: P,
    size: f64,
    /// Where to record.
    alphas: &'a [f64],
    /// Where F jumps.
    breakpoints: &'a [f64],
    /// Both together.
    stops: Vec<f64>,
}

/// A stretch of α on which F is smooth.
#[derive(Clone, Copy)]
struct Stretch(f64, f64);

impl Stretch {
    /// An α that is on this side of a jump at either end.
    fn inside(self, alpha: f64) -> f64 {
        let inset = (1e-9 * (self.1 - self.0) + 1e-13 * self.1).min(0.5 * (self.1 - self.0));
        alpha.max(self.0 + inset).min(self.1 - inset)
    }
}

/// What sets the length of the next panel.
struct Pacing {
    /// From the error of the steps.
    accurate: f64,
    /// The inverse of the length that the latest probes allow.
    haste: Option<f64>,
    panels: u32,
}

impl<'a, P: Process> Splitting<'a, P> {
    pub fn new(process: P, size: usize, alphas: &'a [f64], breakpoints: &'a [f64]) -> Self {
        let end = alphas.last().copied().unwrap_or(0.0);
        let inner = breakpoints.iter().filter(|&&alpha| alpha < end);
        let stops = sorted_distinct(inner.chain(alphas).copied().collect());
        Self { process, size: size as f64, alphas, breakpoints, stops }
    }

    fn slope(&self, alpha: f64, at: &Array1<f64>) -> Result<Array1<f64>, Lost> {
        // Each stage of a step makes a few vectors.
        work::evaluations(10);
        self.process.slope(alpha, at)
    }

    /// The length of `change`, between the states `from` and `to`, in units of their scales.
    fn norm(
        &self,
        (from, to): (&Array1<f64>, &Array1<f64>),
    ) -> impl Fn(&Array1<f64>) -> f64 + use<P> {
        let scales =
            self.process.scales(&Zip::from(from).and(to).map_collect(|a, b| a.abs().max(b.abs())));
        move |change| {
            let square =
                |sum: f64, change: &f64, scale: &f64| sum + (change / scale.max(1e-300)).powi(2);
            Zip::from(change).and(&scales).fold(0.0, square).sqrt()
        }
    }

    /// One classical Runge–Kutta step, and its error in units of [`STEP_ERROR`].
    fn step(
        &self,
        piece: Stretch,
        alpha: f64,
        at: &Array1<f64>,
        length: f64,
    ) -> Result<(Array1<f64>, f64), Lost> {
        let stage = |share: f64, slope: &Array1<f64>| {
            let mut point = at.clone();
            point.scaled_add(share * length, slope);
            self.slope(piece.inside(alpha + share * length), &point)
        };
        let first = self.slope(piece.inside(alpha), at)?;
        let second = stage(0.5, &first)?;
        let third = stage(0.5, &second)?;
        let mut mean = stage(1.0, &third)?;
        Zip::from(&mut mean).and(&first).and(&second).and(&third).for_each(|mean, a, b, c| {
            *mean = (a + 2.0 * (b + c) + *mean) / 6.0;
        });
        let mut end = at.clone();
        end.scaled_add(length, &mean);
        let error = length * self.norm((at, &end))(&(mean - second)) / STEP_ERROR;
        if error.is_finite() { Ok((end, error)) } else { Err(Lost::diverged()) }
    }

    /// Follows the ODE over `length`, in halves if need be. Also gives the error of the first try.
    fn flow(
        &self,
        piece: Stretch,
        (alpha, at): (f64, &Array1<f64>),
        length: f64,
        (tolerance, halvings): (f64, u32),
    ) -> Result<(Array1<f64>, f64), Lost> {
        let tried = self.step(piece, alpha, at, length);
        let error = tried.as_ref().map_or(f64::INFINITY, |step| step.1);
        if error <= tolerance || halvings == MOST_HALVINGS {
            return tried;
        }
        let (half, deeper) = (0.5 * length, (tolerance, halvings + 1));
        let (middle, _) = self.flow(piece, (alpha, at), half, deeper)?;
        Ok((self.flow(piece, (alpha + half, &middle), half, deeper)?.0, error))
    }

    /// One over the longest panel that the noise allows, by how large a kick is and how fast it relaxes.
    fn haste(
        &self,
        alpha: f64,
        at: &Array1<f64>,
        length: f64,
        random: &mut Random,
    ) -> Result<f64, Lost> {
        let variance = length / 6.0 / self.size.min(LARGEST_PROBED_SIZE);
        let kicked = self.process.kick(alpha, at, variance, random)?;
        let norm = self.norm((at, &kicked));
        let distance = norm(&(&kicked - at));
        if distance < 1e-12 {
            return Ok(0.0);
        }
        // Near a perfect student the kicks vanish, and round-off would pass for a fast rate.
        let noise = self.process.round_off(at);
        let change = self.slope(alpha, &kicked)? - self.slope(alpha, at)?;
        let rate = norm(&change.mapv_into(|it| (it.abs() - noise).max(0.0))) / distance;
        let spreading = distance * distance / (variance * self.size);
        Ok((rate / RELAXATION).max(spreading / (LARGEST_KICK * LARGEST_KICK)))
    }

    /// The longest next panel. None is shorter than one example.
    fn pace(&self, pacing: &mut Pacing, alpha: f64, at: &Array1<f64>, random: &mut Random) -> f64 {
        let longest =
            |pacing: &Pacing| pacing.accurate.min(pacing.haste.map_or(f64::MAX, f64::recip));
        if pacing.panels < PANELS_PER_PROBE || pacing.panels.is_multiple_of(PANELS_PER_PROBE) {
            // A probe that fails has gone where the path need not.
            let length = longest(pacing);
            let probed = self.haste(alpha, at, length, random).unwrap_or(2.0 / length);
            // One kick is a noisy measure, so the earlier ones keep half the weight.
            pacing.haste = Some(0.5 * (probed + pacing.haste.unwrap_or(probed)));
        }
        pacing.panels += 1;
        longest(pacing).max(self.size.recip())
    }

    /// Takes `at` over one panel, by the kicks of the four `seeds`, and gives the error of its steps.
    fn panel(
        &self,
        (piece, alpha, length): (Stretch, f64, f64),
        at: &mut Array1<f64>,
        seeds: [u64; 4],
        is_coarse: bool,
    ) -> Result<f64, Lost> {
        // After each kick, the share of the panel that the ODE covers.
        let flows = if is_coarse { [0.0, 1.0, 0.0, 0.0] } else { [0.5, 0.0, 0.5, 0.0] };
        let tolerance = if is_coarse { 8.0 * TOO_ROUGH } else { TOO_ROUGH };
        let (mut alpha, mut worst) = (alpha, 0.0_f64);
        for ((seed, sixths), flow) in seeds.into_iter().zip([1.0, 2.0, 2.0, 1.0]).zip(flows) {
            let (variance, random) =
                (sixths / 6.0 * length / self.size, &mut Random::seed_from_u64(seed));
            *at = self.process.kick(piece.inside(alpha), at, variance, random)?;
            if flow > 0.0 {
                let (end, error) = self.flow(piece, (alpha, at), flow * length, (tolerance, 0))?;
                (*at, alpha, worst) = (end, alpha + flow * length, worst.max(error));
            }
        }
        Ok(worst)
    }
}

impl<P: Process> Walker for Splitting<'_, P> {
    fn walk(&mut self, path: &mut Path, mut random: Random, has_twin: bool) -> Result<(), Lost> {
        let mut at = self.process.start(&mut random);
        let mut twin = has_twin.then(|| at.clone());
        let first_length = self.stops.get(1).copied().unwrap_or(0.0);
        let mut pacing = Pacing { accurate: first_length, haste: None, panels: 0 };
        let (mut alpha, mut records) = (0.0, 0);
        for &stop in &self.stops {
            let piece = Stretch(alpha, stop);
            while alpha < stop {
                reach(alpha);
                let longest = self.pace(&mut pacing, piece.inside(alpha), &at, &mut random);
                let panels = ((stop - alpha) / longest).ceil();
                let (length, seeds) = ((stop - alpha) / panels, random.random());
                let error = self.panel((piece, alpha, length), &mut at, seeds, false)?;
                twin = twin.and_then(|mut at| {
                    self.panel((piece, alpha, length), &mut at, seeds, true).ok().map(|_| at)
                });
                // The error grows as the cube of the length.
                pacing.accurate = (length / error.cbrt()).clamp(0.2 * length, 2.0 * longest);
                alpha = if panels > 1.0 { alpha + length } else { stop };
            }
            if self.alphas[records] == stop {
                records += 1;
                path.values.extend(self.process.row(stop, &at)?);
                let row = twin.as_ref().and_then(|at| self.process.row(stop, at).ok());
                twin = twin.filter(|_| row.is_some());
                path.coarse.extend(row.into_iter().flatten());
            }
            if self.breakpoints.binary_search_by(|it| it.total_cmp(&stop)).is_ok() {
                (pacing.haste, pacing.panels) = (None, 0);
            }
        }
        Ok(())
    }
}
