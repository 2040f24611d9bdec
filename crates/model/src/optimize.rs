//! The search for the schedule that ends with the least ε_g.

/// The `optimize` table.
#[derive(Debug, Clone, PartialEq)]
pub struct Optimize {
    /// Which schedules are searched.
    pub method: Method,
    /// What they set.
    pub controls: Controls,
    /// The constants behind [`Controls::Defined`].
    pub defined: Vec<DefinedControl>,
    /// The largest η, if the user has set one.
    pub eta_max: Option<f64>,
    /// The largest γ, if γ is a control.
    pub weight_decay_max: f64,
    /// The number of equal cells on which the controls are constant, if the user has chosen one.
    pub cells: Option<usize>,
    /// The α at which ε_g is to be least.
    pub end: f64,
    /// Whether the second layer's rate is η, and so changes with it.
    pub eta_w_follows: bool,
    /// Whether the thresholds' rate follows that of the first layer.
    pub eta_theta_follows: bool,
}

/// Which schedules are searched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// All that are constant on cells.
    Global,
    /// The one that lowers ε_g fastest at each α.
    Local,
    /// The schedules that never change.
    Constant,
}

/// What a schedule sets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Controls {
    /// One rate for all units.
    Eta,
    /// A rate for each unit.
    EtaPerUnit,
    /// One rate, and the weight decay.
    EtaAndDecay,
    /// The gain L of the optimal rule, in place of any rate.
    Rule,
    /// Constants of the file, wherever it uses them.
    Defined,
}

/// A defined constant that becomes a schedule.
#[derive(Debug, Clone, PartialEq)]
pub struct DefinedControl {
    /// Its name under `define`.
    pub name: String,
    /// The least value.
    pub low: f64,
    /// The largest value.
    pub high: f64,
    /// The value that the file gives it. The final ε_g is taken at this one, so that a control cannot change the test.
    pub at_end: f64,
}
