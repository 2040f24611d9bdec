//! The expression language: values, errors, and the search for kinks and jumps.

use orderpar_math::expression::Expression;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(text: &str) -> Expression {
    Expression::parse(text, &["x", "alpha"]).unwrap()
}

fn error(text: &str) -> String {
    Expression::parse(text, &["x", "alpha"]).unwrap_err().to_string()
}

fn breakpoints(text: &str) -> Vec<f64> {
    parse(text).breakpoints(&[0.0, 2.0], 0, -10.0, 10.0)
}

#[test]
fn landmarks_mark_narrow_smooth_features() {
    for text in ["exp(-((x - 3)/1e-9)^2)", "tanh(1e9*(x - 3))", "1/(1e-18 + (x - 3)^4)", "x > 3"] {
        let found = parse(text).landmarks(&[0.0, 2.0], 0, -10.0, 10.0);
        assert!(found.len() == 1 && (found[0] - 3.0).abs() < 1e-13, "{text}: {found:?}");
    }
    assert!(parse("2*x + exp(alpha)").landmarks(&[0.0, 2.0], 0, -10.0, 10.0).is_empty());
}

#[test]
fn precedence_is_the_textbooks() {
    for (text, expected) in [
        ("-x^2", -9.0),
        ("2^x^2", 512.0),
        ("2^-1 * x", 1.5),
        ("x - 1 - 1", 1.0),
        ("12 / x / 2", 2.0),
        ("1 + x < 2 * x", 1.0),
        ("1e-3*α + .5", 0.502),
        ("x ** 2 − 1", 8.0),
        ("if(x >= 3, min(x, 5, alpha), 1/0)", 2.0),
        ("sign(x - 3) + sign(-x) + abs(-x)", 2.0),
        ("cos(pi) + ln(exp(x)) + sqrt(x^2)", 5.0),
        ("erf(x) + erfc(x) + tanh(0) + sin(0) + erfcx(0)", 2.0),
    ] {
        assert!((parse(text).evaluate(&[3.0, 2.0]) - expected).abs() < 1e-14, "{text}");
    }
}

#[test]
fn nothing_hides_a_nan() {
    for text in
        ["max(0, sqrt(x))", "min(ln(x), 1)", "sqrt(x) < 1", "if(sqrt(x), 1, 2)", "sqrt(x)^0"]
    {
        assert!(parse(text).evaluate(&[-1.0, 0.0]).is_nan(), "{text}");
    }
}

#[test]
fn errors_give_the_place_and_the_remedy() {
    for (text, expected) in [
        ("acosh(alpha)", "unknown function `acosh`; use "),
        ("np.tanh(alpha)", "drop `np.`"),
        ("1 + alhpa", "did you mean `alpha`? (at character 5)"),
        ("log(x)", "`ln`"),
        ("2 x", "operator"),
        ("0,5", "decimals take a point"),
        ("if(x, 1)", "three arguments"),
        ("0 < x < 1", "do not chain"),
        ("(x", "`)`"),
        ("", "ends"),
        ("1e999", "not a finite number"),
    ] {
        assert!(error(text).contains(expected), "{text}: {}", error(text));
    }
}

#[test]
fn nesting_is_limited_to_256() {
    let nested = |depth| format!("{}x{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(parse(&nested(256)).evaluate(&[4.0, 0.0]), 4.0);
    for text in
        [nested(257), "-".repeat(1 << 20) + "x", "x+".repeat(1 << 20) + "x", "x^".repeat(1 << 20)]
    {
        assert!(error(&text).contains("256"));
    }
}

#[test]
fn kinks_and_jumps_are_found_wherever_they_lie() {
    let cases: [(&str, &[f64]); 8] = [
        ("max(0, 1 - x)", &[1.0]),
        ("if(x < 0, -x, 0)", &[0.0]),
        ("abs(abs(x) - alpha)", &[-2.0, 0.0, 2.0]),
        ("(x - 0.3)^2 < 1e-14", &[0.3 - 1e-7, 0.3 + 1e-7]),
        ("sign(exp(x) - 2)", &[std::f64::consts::LN_2]),
        ("if(x > 1, max(x, -3), x <= -5)", &[-5.0, 1.0]),
        ("abs(x - x) + (x > 7)", &[7.0]),
        ("exp(-x^2) / (2 + sin(x)) + (alpha < 3)", &[]),
    ];
    for (text, expected) in cases {
        let found = breakpoints(text);
        assert_eq!(found.len(), expected.len(), "{text}: {found:?}");
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-13),
            "{text}: {found:?}"
        );
    }
}

#[test]
fn a_round_breakpoint_is_found_exactly() {
    for (text, expected) in [("x < 8", 8.0), ("3 * x >= 0.9", 0.3), ("abs(x + 0.007)", -0.007)] {
        assert_eq!(breakpoints(text), [expected], "{text}");
    }
}

#[test]
fn thousands_of_jumps_are_all_found() {
    let found = breakpoints("sin(1000 * x + 0.5) > 0");
    assert_eq!(found.len(), 6366);
}

/// Expressions in x that have no branches.
fn smooth() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![Just("x".to_owned()), (-3.0..3.0).prop_map(|c: f64| format!("({c})"))];
    leaf.prop_recursive(3, 12, 2, |inner| {
        prop_oneof![
            (inner.clone(), prop::sample::select(vec!["+", "-", "*", "/"]), inner.clone())
                .prop_map(|(a, op, b)| format!("({a} {op} {b})")),
            (prop::sample::select(vec!["sin", "cos", "tanh", "erfc", "-"]), inner)
                .prop_map(|(function, a)| format!("{function}({a})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_text_is_parsed_or_refused(text in r"([-+*/^(),<>=!. 0-9eα≤]|x|if|max|sqrt|\PC){0,24}") {
        match Expression::parse(&text, &["x", "alpha"]) {
            Ok(expression) => {
                let found = expression.breakpoints(&[0.0, 1.0], 0, -1.0, 1.0);
                prop_assert!(found.is_sorted() && found.iter().all(|x| x.abs() < 1.0));
            }
            Err(error) => prop_assert!(error.to_string().contains("at character")),
        }
    }

    #[test]
    fn a_condition_changes_only_at_breakpoints(a in smooth(), level in -1.0..1.0) {
        let condition = parse(&format!("{a} < {level}"));
        let found = condition.breakpoints(&[0.0, 0.0], 0, -10.0, 10.0);
        for cell in 0..200 {
            let (left, right) = (0.1 * f64::from(cell) - 9.99, 0.1 * f64::from(cell) - 9.92);
            if (condition.evaluate(&[left, 0.0]) - condition.evaluate(&[right, 0.0])).abs() == 1.0 {
                prop_assert!(found.iter().any(|x| (left..=right).contains(x)), "none in {left}..{right}");
            }
        }
    }
}

#[test]
fn the_shorthands_are_their_functions() {
    for x in [-3.0_f64, -1e-9, 0.4, 20.0] {
        let expected =
            [x.tan(), x.sinh(), x.cosh(), 0.5 + 0.5 * (0.5 * x).tanh(), x.exp().ln_1p(), x.exp()];
        for (text, value) in ["tan(x)", "sinh(x)", "cosh(x)", "sigmoid(x)", "softplus(x)", "e^x"]
            .into_iter()
            .zip(expected)
        {
            let found = Expression::parse(text, &["x"]).unwrap().evaluate(&[x]);
            assert!((found / value - 1.0).abs() < 1e-14, "{text} at {x}");
        }
    }
    let nested = format!("{}x{}", "cosh(".repeat(40), ")".repeat(40));
    assert!(Expression::parse(&nested, &["x"]).unwrap_err().problem.contains("written out"));
}
