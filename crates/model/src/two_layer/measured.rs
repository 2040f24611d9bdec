//! The errors of a student on given examples, which assume nothing of the inputs' law.

use ndarray::Array2;
use orderpar_math::linalg::dot;

use super::typed::Argument;
use super::{ErrorValues, NonFinite, OrderParameters, Sources, TwoLayer};

impl TwoLayer {
    /// The errors at `alpha` of a `student` whose `fields` have a row for each example, teachers first. `normal` draws
    /// standard normals, for the noise on the labels and the random variables of a typed model.
    pub fn measured_errors(
        &self,
        (student, fields): (&OrderParameters, &Array2<f64>),
        alpha: f64,
        normal: &mut dyn FnMut() -> f64,
    ) -> Result<ErrorValues, NonFinite> {
        let (teachers, share) = (self.teachers(), 1.0 / fields.nrows() as f64);
        let mut errors =
            ErrorValues { by_source: vec![0.0; self.sources.count()], ..Default::default() };
        if let Some(rule) = &self.typed {
            let (overlaps, mut normals) =
                (student.gram(&self.teacher.t), vec![0.0; rule.normals()]);
            for example in fields.rows() {
                normals.fill_with(&mut *normal);
                let error = rule.error.at(|argument| match argument {
                    Argument::Field(vector, _) => example[vector],
                    Argument::Overlap(first, second) => overlaps[[first, second]],
                    Argument::Scalar(index) => student.w[index],
                    Argument::Normal(index) => normals[index],
                    Argument::Alpha => alpha,
                })?;
                errors.eps_g += share * error[0];
            }
            return Ok(errors);
        }
        let (chances, noise) = (self.sources.chances(alpha), self.teacher.noise(alpha));
        let thresholds = [self.teacher.theta.as_slice(), &student.theta].concat();
        let (mut values, has_noisy_error) =
            (vec![0.0; thresholds.len()], self.records_prediction_error());
        for example in fields.rows() {
            values
                .iter_mut()
                .zip(example.iter().zip(&thresholds))
                .for_each(|(it, (x, theta))| *it = x + theta);
            let (of_teacher, of_student) = values.split_at_mut(teachers);
            self.check_teacher(of_teacher)?;
            of_student.iter().try_for_each(|&field| self.unit.check(field, false))?;
            of_teacher.iter_mut().for_each(|it| *it = self.teacher.unit.value(*it));
            of_student.iter_mut().for_each(|it| *it = self.unit.value(*it));
            for (source, chance) in chances.iter().enumerate() {
                let w = &student.w[self.sources.head(source) * of_student.len()..];
                let output = self.output.unit().value(dot(w, &*of_student));
                let label = match &self.sources {
                    Sources::Tasks(tasks, _) => {
                        self.output.unit().value(dot(&tasks[source].v, &*of_teacher))
                    }
                    _ => self.clean_label(of_teacher),
                };
                errors.by_source[source] += share * self.error.checked(output, label)?;
                for (odds, sign) in noise.signs().filter(|_| has_noisy_error) {
                    let noisy = sign * (label + noise.std * normal());
                    errors.eps_p += share * chance * odds * self.error.checked(output, noisy)?;
                }
            }
        }
        errors.eps_g = dot(&chances, &errors.by_source);
        Ok(errors)
    }
}
