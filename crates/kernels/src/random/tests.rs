//! The generator against published values, and its laws against their distribution functions.
//!
//! Each statistical check has a false-alarm rate of 1e-6 or less, and each test one of 1e-3 or less.

use std::f64::consts::FRAC_PI_2;

use orderpar_math::special::normal_cdf;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::*;
use crate::simd::levels;

/// A standard normal exceeds this with probability 6e-7.
const SIGMAS: f64 = 5.0;

fn generator(run: u64) -> Generator {
    Generator::new(0, 1000, run, 3)
}

fn draw(count: usize, fill: impl FnOnce(&mut [Chunk])) -> Vec<f64> {
    let mut chunks = vec![Chunk::default(); count / CHUNK];
    fill(&mut chunks);
    chunks.iter().flat_map(|chunk| chunk.0).map(f64::from).collect()
}

fn sample(mut generator: Generator, law: Inputs, count: usize) -> Vec<f64> {
    draw(count, |chunks| generator.fill(levels()[0], law, chunks))
}

fn chi_squared(level: Level, degrees: usize, count: usize) -> Vec<f64> {
    let mut generator = generator(1);
    draw(count, |chunks| {
        generator.fill_normal(level, &mut *chunks);
        generator.normal_to_chi_squared(level, degrees, chunks);
    })
}

/// Kolmogorov–Smirnov, at a false-alarm rate of 2 exp(−2 · 2.7²) < 1e-6.
fn follows(mut values: Vec<f64>, cdf: impl Fn(f64) -> f64) -> bool {
    values.sort_unstable_by(f64::total_cmp);
    let count = values.len() as f64;
    let gaps = values.iter().enumerate().map(|(i, &x)| (cdf(x) - (i as f64 + 0.5) / count).abs());
    (gaps.fold(0.0, f64::max) + 0.5 / count) * count.sqrt() < 2.7
}

/// Whether standard normals are uncorrelated, and their squares too.
fn are_independent(first: &[f64], second: &[f64]) -> bool {
    let pairs = || first.iter().zip(second);
    let plain: f64 = pairs().map(|(a, b)| a * b).sum();
    let squares: f64 = pairs().map(|(a, b)| 0.5 * (a * a - 1.0) * (b * b - 1.0)).sum();
    plain.abs().max(squares.abs()) < 5.5 * (pairs().count() as f64).sqrt()
}

#[test]
fn each_lane_is_sfc64() {
    for level in levels() {
        let generator = Generator { state: [[1; 8], [2; 8], [3; 8], [1; 8]] };
        let outputs: Vec<[u32; 16]> = dispatch!(level, simd => {
            let mut words = Words::load(simd, &generator);
            (0..1000).map(|_| *words.next()).collect()
        });
        // From NumPy's `SFC64`, set to the same state.
        for (index, word) in
            [(0, 4_u64), (1, 31), (2, 452_984_898), (999, 13_040_020_703_513_267_202)]
        {
            let halves = [word as u32, (word >> 32) as u32];
            assert_eq!(outputs[index], halves.repeat(8)[..]);
        }
    }
}

/// If this fails, raise the `STREAM_VERSION` of `orderpar-sim` along with the value.
#[test]
fn the_draws_are_pinned() {
    let laws = [Inputs::Gaussian, Inputs::Binary, Inputs::Uniform];
    let mut draws = laws.map(|law| sample(generator(7).fork(2), law, 1 << 12)).concat();
    draws.extend([1, 2, 50].map(|degrees| chi_squared(levels()[0], degrees, 1 << 12)).concat());
    draws.extend(draw(64, |chunks| generator(7).fill_chances(levels()[0], chunks)));
    draws.push(generator(7).chance(5));
    assert_eq!(
        draws.iter().fold(0, |digest: u64, draw| digest.rotate_left(5) ^ draw.to_bits()),
        6298155411302823208
    );
}

#[test]
fn every_level_draws_the_same_bits() {
    let draws = |level| {
        let mut generator = generator(0);
        let laws = [Inputs::Gaussian, Inputs::Binary, Inputs::Uniform];
        let inputs = laws.map(|law| draw(4096, |chunks| generator.fill(level, law, chunks)));
        (inputs, chi_squared(level, 3, 4096))
    };
    assert!(levels().into_iter().all(|level| draws(level) == draws(levels()[0])));
}

#[test]
fn the_transform_matches_double_precision_out_to_the_last_word() {
    let level = levels()[0];
    let mut largest: f64 = 0.0;
    for index in 0..20_000 {
        // Every magnitude of radial word in turn, out to both ends.
        let radial = |lane| (mix(index, lane as u64) as i32 >> (index % 32)) as u32;
        let angular = |lane| {
            mix(index, lane as u64 + 16) as u32 & if lane == 0 { 0xffff_0000 } else { u32::MAX }
        };
        let mut chunk = [Chunk::default()];
        dispatch!(level, simd => {
            let words = (u32x16::from_fn(simd, radial), u32x16::from_fn(simd, angular));
            let squared_radius = normal::squared_radius(normal::uniform(words.0, words.1));
            chunk.as_mut_slice().put(0, normal::pair(squared_radius, words.1));
        });
        for lane in 0..16 {
            let fraction = 1.0 - f64::from(angular(lane) & 0xffff | 1) / 65_536.0;
            let uniform =
                (f64::from((radial(lane) | SIGN_BIT) as i32) + fraction) / f64::from(TWO_TO_31);
            let sign = if angular(lane) % 2 == 0 { 1.0 } else { -1.0 };
            let radius = sign * (-2.0 * libm::log(-uniform)).sqrt();
            let angle = FRAC_PI_2 * f64::from(angular(lane) as i32) / f64::from(TWO_TO_31);
            // Near zero, rounding the uniform number to `f32` moves the radius, though not its law.
            let allowed = 4e-7 * radius.abs() + (1e-7 / radius.abs()).min(4e-4);
            let [sine, cosine] = [lane, lane + 16].map(|index| f64::from(chunk[0].0[index]));
            assert!((sine - radius * libm::sin(angle)).abs() < allowed, "{radius} {angle}");
            assert!((cosine - radius * libm::cos(angle)).abs() < allowed, "{radius} {angle}");
            largest = largest.max(sine.abs());
        }
    }
    assert!((8.0..8.1).contains(&largest));
}

#[test]
fn normals_follow_the_normal_law() {
    let values = sample(generator(0), Inputs::Gaussian, 1 << 21);
    assert!(!follows(values.clone(), |x| normal_cdf(x / 1.015)));
    assert!(follows(values, normal_cdf));
}

#[test]
fn normals_have_the_right_variance_and_tails() {
    let (mut generator, mut chunks) = (generator(2), vec![Chunk::default(); 1 << 10]);
    let limits = [3.0, 3.5, 4.0, 4.5, 5.0];
    let (mut beyond, mut squares, rounds) = ([[0.0; 5]; 2], 0.0, 1 << 13);
    for _ in 0..rounds {
        generator.fill_normal(levels()[0], &mut chunks[..]);
        for chunk in &chunks {
            squares += f64::from(chunk.0.iter().map(|x| x * x).sum::<f32>());
            for &x in chunk.0.iter().filter(|x| x.abs() > 3.0) {
                for (count, limit) in beyond[usize::from(x > 0.0)].iter_mut().zip(limits) {
                    *count += f64::from(f64::from(x.abs()) > limit);
                }
            }
        }
    }
    let total = (rounds * chunks.len() * CHUNK) as f64;
    assert!((squares - total).abs() < SIGMAS * (2.0 * total).sqrt());
    let fits = |spread: f64| {
        beyond.iter().flat_map(|side| side.iter().zip(limits)).all(|(count, limit)| {
            let expected = total * normal_cdf(-limit / spread);
            (count - expected).abs() < SIGMAS * expected.sqrt() + 2.0
        })
    };
    assert!(fits(1.0) && !fits(1.002));
}

#[test]
fn the_places_in_a_chunk_and_the_next_are_independent() {
    let values = sample(generator(3), Inputs::Gaussian, 1 << 21);
    let place = |place| values[place..].iter().step_by(2 * CHUNK).copied().collect();
    let places: Vec<Vec<f64>> = (0..2 * CHUNK).map(place).collect();
    for (index, first) in places.iter().enumerate() {
        assert!(places[..index].iter().all(|second| are_independent(first, second)), "{index}");
    }
    let same_size: Vec<f64> =
        places[0].iter().zip(&places[1]).map(|(a, b)| a.copysign(*b)).collect();
    assert!(!are_independent(&places[0], &same_size));
}

#[test]
fn streams_with_neighbouring_keys_are_independent() {
    let mut streams: Vec<Vec<f64>> = Vec::new();
    for index in 0..4 {
        let stream = sample(generator(0).fork(index), Inputs::Gaussian, 1 << 15);
        assert!(streams.iter().all(|other| are_independent(&stream, other)));
        streams.push(stream);
    }
    for (seed, size, run) in [(0, 100, 0), (1, 100, 0), (0, 101, 0), (0, 100, 1), (1, 100, 1)] {
        for number in [0, 1, 2, 3, 5] {
            let generator = Generator::new(seed, size, run, number);
            let stream = sample(generator, Inputs::Gaussian, 1 << 15);
            assert!(streams.iter().all(|other| are_independent(&stream, other)));
            streams.push(stream);
        }
    }
}

#[test]
fn the_first_draws_of_consecutive_runs_are_already_random() {
    let firsts: Vec<_> =
        (0..1 << 15).map(|run| sample(generator(run), Inputs::Gaussian, 32)).collect();
    for place in 0..CHUNK {
        let values: Vec<f64> = firsts.iter().map(|first| first[place]).collect();
        assert!(are_independent(&values, &values[1..]) && follows(values, normal_cdf));
    }
}

#[test]
fn uniform_inputs_and_chances_are_uniform() {
    let inputs = sample(generator(4), Inputs::Uniform, 1 << 20);
    assert!(follows(inputs, |x| 0.5 + x / 12.0_f64.sqrt()));
    assert!(follows(draw(1 << 20, |chunks| generator(5).fill_chances(levels()[0], chunks)), |x| x));
}

#[test]
fn binary_inputs_are_fair_and_uncorrelated() {
    let values = sample(generator(6), Inputs::Binary, 1 << 18);
    let limit = SIGMAS * (values.len() as f64).sqrt();
    assert!(values.iter().all(|x| x.abs() == 1.0) && values.iter().sum::<f64>().abs() < limit);
    for lag in 1..=520 {
        assert!(values.iter().zip(&values[lag..]).map(|(a, b)| a * b).sum::<f64>().abs() < limit);
    }
}

#[test]
fn chi_squared_follows_its_law() {
    for degrees in [1, 2, 3, 8, 96, 1_000_000] {
        let values = chi_squared(levels()[0], degrees, 1 << if degrees < 100 { 19 } else { 14 });
        let law = ChiSquared::new(degrees as f64).unwrap();
        assert!(follows(values, |x| law.cdf(x)), "{degrees} degrees");
    }
    // Without the rejection step, the proposals fail this test.
    let law = ChiSquared::new(2.0).unwrap();
    let propose = |x: f64| 4.0 / 3.0 * (1.0 + x / 6.0_f64.sqrt()).powi(3);
    let proposals = sample(generator(7), Inputs::Gaussian, 1 << 19).into_iter().map(propose);
    assert!(!follows(proposals.collect(), |x| law.cdf(x)));
}
