//! All that may change with α in a two-layer problem.

use super::TwoLayer;
use crate::Schedule;
use crate::schedule::all_stops;

impl TwoLayer {
    /// The α in (0, `end`) where some schedule has a jump, a kink or a bump, in increasing order.
    pub fn breakpoints(&self, end: f64) -> Vec<f64> {
        all_stops(&self.schedules(), [], end)
    }

    /// Whether all of [`Self::schedules`] are constant.
    pub fn is_steady(&self) -> bool {
        self.schedules().iter().all(|(_, schedule)| schedule.constant().is_some())
    }

    /// Every rate, decay and noise level, under the name it has as an observable.
    pub fn schedules(&self) -> Vec<(String, &Schedule)> {
        let training = &self.training;
        let mut schedules = vec![
            ("noise_std".to_owned(), &self.teacher.noise_std),
            ("flip_probability".to_owned(), &self.teacher.flip_probability),
            ("weight_decay".to_owned(), &training.weight_decay),
            ("weight_decay_w".to_owned(), &training.weight_decay_w),
        ];
        let mut of_weights = training.second_layer.rates();
        if let Some(rule) = &self.typed {
            let names = rule.scalars().iter().map(|scalar| format!("eta_{scalar}"));
            schedules.extend(names.zip(std::mem::take(&mut of_weights)));
        }
        for (name, rates) in [
            ("eta", training.eta.as_slice()),
            ("eta_w", of_weights),
            ("eta_theta", training.thresholds.rates()),
        ] {
            if rates.iter().all(|rate| rate == &rates[0]) {
                schedules.extend(rates.first().map(|rate| (name.to_owned(), rate)));
            } else {
                schedules.extend((1..).zip(rates).map(|(i, rate)| (format!("{name}_{i}"), rate)));
            }
        }
        let entry = |index: usize| {
            format!("L_{}_{}", index / self.teachers() + 1, index % self.teachers() + 1)
        };
        schedules.extend((0..).map(entry).zip(&training.gain));
        schedules.extend(self.average.iter().map(|window| ("average".to_owned(), window)));
        schedules.extend(self.data_schedules());
        schedules
    }

    /// The share of the way to the student that its average goes in the step that ends after so many `examples`, at
    /// N = `size`.
    pub fn averaged_share(&self, examples: u64, size: f64) -> f64 {
        let window = self.average.as_ref().map_or(0.0, |window| window.at(examples as f64 / size));
        (self.training.batch as f64 / (size * window.max(0.0))).min(1.0)
    }

    /// The learning rates, the decay, the drift and the levels of noise.
    pub fn rates_mut(&mut self) -> impl Iterator<Item = &mut Schedule> {
        let Self { teacher, training, .. } = self;
        [&mut teacher.noise_std, &mut teacher.flip_probability, &mut teacher.drift]
            .into_iter()
            .chain(training.rates_mut())
    }

    /// The schedules that decide how examples are drawn: the drift, the variances and the shares. Then those
    /// inside a typed model, which have no name.
    pub fn data_schedules(&self) -> Vec<(String, &Schedule)> {
        let mut schedules = vec![("drift".to_owned(), &self.teacher.drift)];
        for (b, block) in (1..).zip(self.spectrum.blocks()) {
            schedules.push((format!("variance_{b}"), &block.variance));
            schedules
                .extend(block.test_variance.iter().map(|it| (format!("test_variance_{b}"), it)));
        }
        schedules
            .extend((1..).zip(self.sources.schedules()).map(|(c, it)| (format!("share_{c}"), it)));
        schedules.extend(
            self.typed.iter().flat_map(|rule| rule.schedules()).map(|it| (String::new(), it)),
        );
        schedules
    }
}
