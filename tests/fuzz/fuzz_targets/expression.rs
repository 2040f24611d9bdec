//! Any text is refused or parsed, and what is parsed can be evaluated and searched for jumps.

#![no_main]

use orderpar_math::expression::Expression;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(expression) = Expression::parse(text, &["x", "alpha"]) {
        expression.evaluate(&[0.5, 2.0]);
        let found = expression.breakpoints(&[0.0, 2.0], 0, -4.0, 4.0);
        assert!(found.is_sorted() && found.iter().all(|x| x.abs() < 4.0));
    }
});
