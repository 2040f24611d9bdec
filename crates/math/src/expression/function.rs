//! An expression prepared for many evaluations, with its exact derivative.

use super::graph::Graph;
use super::program::Plain;
use super::{Expression, System};
use crate::lanes::{Real, Response};

/// A program with no more registers than this keeps them on the stack.
const FEW_REGISTERS: usize = 10;

/// A function of one argument or more. Its slope is that in the first.
#[derive(Debug, Clone)]
pub struct Function {
    /// Its results are the value and the slope.
    system: System,
}

impl Function {
    /// The value of `expression`, in so many `arguments`. Its slope is not computed.
    pub fn without_slope(expression: &Expression, arguments: usize) -> Self {
        let mut graph = Graph::default();
        let value = graph.add_tree(expression.tree());
        Self { system: System::of_whole(graph, arguments, vec![value; 2]) }
    }

    /// The value and the slope, which share what work they can.
    pub fn with_slope(expression: &Expression, arguments: usize) -> Self {
        let mut graph = Graph::default();
        let value = graph.add_tree(expression.tree());
        let slope = graph.add_slope(value);
        Self { system: System::of_whole(graph, arguments, vec![value, slope]) }
    }

    /// By the functions of `libm`.
    pub fn at(&self, arguments: &[f64]) -> Response<f64> {
        self.once(arguments, |room| self.system.program.run(room, 1, &mut Plain::default()))
    }

    /// [`Self::at`], as [`System::mended_at`] mends it.
    #[inline]
    pub fn mended_at(&self, arguments: &[f64]) -> Response<f64> {
        let plain = self.at(arguments);
        if (plain.value + plain.slope).is_finite() {
            return plain;
        }
        let mended = self.system.mended_at(arguments);
        Response { value: mended[0], slope: mended[1] }
    }

    /// Whether any step on the way gives an infinity.
    pub fn meets_infinity(&self, arguments: &[f64]) -> bool {
        self.system.at(arguments).1
    }

    /// By the fast kernels, with the same bits in any number of lanes.
    #[inline(always)]
    pub fn in_lanes<R: Real>(&self, arguments: &[R]) -> Response<R> {
        self.once(arguments, |room| self.system.run(room, 1))
    }

    /// The scratch values that [`Self::on_each`] needs for each argument.
    pub fn scratch_len(&self) -> usize {
        self.system.room()
    }

    /// A function of one argument by the fast kernels, on several `arguments` at once, which is faster.
    #[inline(always)]
    pub fn on_each<'a, R: Real>(
        &'a self,
        arguments: &[R],
        room: &'a mut [R],
    ) -> impl Iterator<Item = Response<R>> + use<'a, R> {
        let count = arguments.len();
        for (register, argument) in room.iter_mut().zip(arguments) {
            *register = *argument;
        }
        self.system.run(room, count);
        (0..count).map(
            #[inline(always)]
            move |place| self.response(room, count, place),
        )
    }

    #[inline(always)]
    fn once<R: Real>(&self, arguments: &[R], run: impl FnOnce(&mut [R])) -> Response<R> {
        let (mut few, mut many) = ([arguments[0]; FEW_REGISTERS], Vec::new());
        let room = if self.scratch_len() <= FEW_REGISTERS {
            &mut few[..]
        } else {
            many.resize(self.scratch_len(), arguments[0]);
            &mut many[..]
        };
        for (register, argument) in room.iter_mut().zip(arguments).skip(1) {
            *register = *argument;
        }
        run(room);
        self.response(room, 1, 0)
    }

    #[inline(always)]
    fn response<R: Real>(&self, room: &[R], count: usize, place: usize) -> Response<R> {
        let program = &self.system.program;
        Response {
            value: program.result(0, room, count, place),
            slope: program.result(1, room, count, place),
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, f64x4};

    use super::*;
    use crate::lanes::Pack;

    /// Every operation, some of them outside their domain, and a formula with many registers.
    const FORMULAS: [&str; 16] = [
        "x*(1 + erf(x/sqrt(2)))/2",
        "ln(1 + exp(x)) - ln(y + x)",
        "sin(3*x)*cos(x*y) + sin(1e7*y)",
        "tanh(x)/(2 + x^2) - x^-3 + x^7",
        "hermite(0, x) + hermite(1, x) + hermite(5, x*y)",
        "asin(x/3) + 2*acos(x/4) + atan(x)",
        "erfc(x) + erfcx(x/2)",
        "abs(x)^1.5 + y^x + (2 + x^2)^x",
        "max(x, 0.1*x) + min(y, x^2) + max(0, -x)",
        "sqrt(max(x, 0)) + sqrt(1 + x^2)",
        "sign(x - y)*x + (x < y) + (x >= 1)*x + (x == y) + (x != y)",
        "if(x > 0, sqrt(x), exp(-x^2*400))",
        "if(sqrt(x) < 1, 1, 2) + max(ln(x), 0)",
        "-x",
        "3",
        "(x+1)*((x+2)*((x+3)*((x+4)*((x+5)*((x+6)*((x+7)*((x+8)*(x+9))))))))/1e5",
    ];

    fn cases() -> impl Iterator<Item = (Expression, Function, [f64; 2])> {
        FORMULAS.into_iter().flat_map(|text| {
            let expression = Expression::parse(text, &["x", "y"]).unwrap();
            let function = Function::with_slope(&expression, 2);
            let points = (-60..60).map(|i| [0.0137 + 0.07 * f64::from(i), 0.6]);
            points.map(move |point| (expression.clone(), function.clone(), point))
        })
    }

    fn is_close(a: f64, b: f64, relative: f64) -> bool {
        (a.is_nan() && b.is_nan()) || (a - b).abs() <= relative * a.abs().max(1.0)
    }

    #[test]
    fn the_value_is_that_of_the_tree_and_the_slope_its_difference() {
        for (expression, function, [x, y]) in cases() {
            let (found, at) = (function.at(&[x, y]), |x| expression.evaluate(&[x, y]));
            assert!(is_close(found.value, at(x), 1e-14), "{expression:?} at {x}");
            let difference = (at(x + 1e-6) - at(x - 1e-6)) / 2e-6;
            let is_right = difference.is_nan() || is_close(found.slope, difference, 1e-6);
            assert!(is_right, "{expression:?} at {x}: {} is not {difference}", found.slope);
        }
    }

    #[test]
    fn the_gradient_is_the_slope_and_its_text_reads_back() {
        for (expression, function, point) in cases() {
            let mut graph = Graph::default();
            let (arguments, zero) = ([0, 1].map(|index| graph.variable(index)), graph.number(0.0));
            let value = graph.add_tree(expression.tree());
            let slope = graph.gradient(value).slopes.get(&0).copied().unwrap_or(zero);
            let (expected, system) =
                (function.at(&point), System::new(&graph, &arguments, &[slope]));
            let found = system.at(&point).0[0];
            let is_right = expected.value.is_nan() || is_close(found, expected.slope, 1e-12);
            assert!(is_right, "{expression:?} at {point:?}: {found} is not {}", expected.slope);

            let names = arguments.into_iter().zip(["x", "y"].map(String::from)).collect();
            let (texts, shared) = graph.texts(&[slope], &names);
            let mut known = vec![("x".to_owned(), point[0]), ("y".to_owned(), point[1])];
            for (name, text) in shared.into_iter().chain([(String::new(), texts[0].clone())]) {
                let (names, values): (Vec<_>, Vec<_>) = known.iter().cloned().unzip();
                known.push((name, Expression::parse(&text, &names).unwrap().evaluate(&values)));
            }
            assert!(is_close(known[known.len() - 1].1, found, 1e-7), "{texts:?} at {point:?}");
        }
    }

    #[test]
    fn the_kernels_match_libm_and_give_the_same_bits_in_any_lanes() {
        for (expression, function, point) in cases() {
            let (plain, one) = (function.at(&point), function.in_lanes(&point));
            assert!(is_close(one.value, plain.value, 2e-13), "{expression:?} at {point:?}");
            assert!(is_close(one.slope, plain.slope, 2e-13), "{expression:?} at {point:?}");
            let wide = fearless_simd::dispatch!(Level::new(), simd => {
                let lanes = point.map(|it| Pack::<f64x4<_>>::load(simd, &[-1e9, it, 0.0, f64::NAN]));
                function.in_lanes(&lanes).slope.0[0][1]
            });
            assert!(is_close(wide, one.slope, 0.0), "{expression:?} at {point:?}");
        }
    }
}
