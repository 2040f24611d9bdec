"""The keywords of `Experiment` and `set`, for type checkers and editors.

`scripts/typed_keys.py` writes this file from the schema. A value is checked when it is given,
since most may be a number, a formula or an array.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from pandas import DataFrame


class Network(TypedDict, total=False):
    architecture: Any
    activation: Any
    output: Any


class Teacher(TypedDict, total=False):
    hidden: Any
    activation: Any
    target: Any
    T: Any
    v: Any
    theta: Any
    noise_std: Any
    flip_probability: Any
    weight_overlap: Any
    drift: Any


class Student(TypedDict, total=False):
    hidden: Any
    activation: Any
    Q: Any
    R: Any
    w: Any
    theta: Any
    init: Any


class Training(TypedDict, total=False):
    rule: Any
    betas: Any
    loss: Any
    update: Any
    batch: Any
    constraint: Any
    feedback: Any
    eta: Any
    second_layer: Any
    eta_w: Any
    thresholds: Any
    eta_theta: Any
    weight_decay: Any
    weight_decay_w: Any
    L: Any
    ridge: Any
    momentum: Any
    fisher: Any
    overlap: Any
    assumed_flip_probability: Any
    assumed_weight_overlap: Any
    estimator_rate: Any
    estimator_start: Any
    modulation: Any


class Latent(TypedDict, total=False):
    map: Any
    ratio: Any


class Spectrum(TypedDict, total=False):
    variances: Any
    shares: Any
    teacher_shares: Any
    test_variances: Any
    variance: Any
    teacher_weight: Any
    file: Any
    columns: Any


class Mixture(TypedDict, total=False):
    means: Any
    labels: Any
    shares: Any


class Data(TypedDict, total=False):
    inputs: Any
    file: Any
    latent: Latent | None
    tokens: Any
    queries: Any
    training_set: Any
    spectrum: Spectrum | DataFrame | None
    mixture: Mixture | None


class Tasks(TypedDict, total=False):
    v: Any
    shares: Any
    heads: Any


class Time(TypedDict, total=False):
    alpha_max: Any
    points: Any
    spacing: Any
    alpha_first: Any
    alphas: Any


class Simulation(TypedDict, total=False):
    N: Any
    runs: Any
    budget: Any
    seed: Any
    engine: Any
    precision: Any


class Theory(TypedDict, total=False):
    fast_variables: Any
    eta_squared: Any
    closure: Any
    fluctuations: Any
    paths: Any
    start_alpha: Any
    file: Any
    columns: Any


class Escape(TypedDict, total=False):
    observable: Any
    level: Any


class Observe(TypedDict, total=False):
    error: Any
    test_examples: Any
    average: Any
    blocks: Any
    align: Any
    derived: Mapping[str, Any] | None
    escape: Escape | None


class Check(TypedDict, total=False):
    observables: Any
    tolerance: Any
    absolute: Any
    confidence: Any
    statistic: Any
    alpha_min: Any
    alpha_max: Any
    coverage: Any


class Optimize(TypedDict, total=False):
    method: Any
    controls: Any
    eta_max: Any
    weight_decay_max: Any
    cells: Any


class Case(TypedDict, total=False):
    model: Any
    network: Network | None
    teacher: Teacher | None
    student: Student | None
    training: Training | None
    data: Data | DataFrame | None
    tasks: Tasks | None
    define: Mapping[str, Any] | None
    random: Mapping[str, Any] | None
    scalars: Mapping[str, Any] | None
    time: Time | None
    simulation: Simulation | None
    theory: Theory | DataFrame | None
    observe: Observe | None
    check: Check | None
    optimize: Optimize | None
    sweep: Mapping[str, Any] | None
    name: Any


class Plot(TypedDict, total=False):
    name: Any
    title: Any
    x: Any
    y: Any
    show: Any
    cases: Any
    alpha: Any
    x_scale: Any
    y_scale: Any
    x_range: Any
    y_range: Any
    x_label: Any
    y_label: Any


class Keys(TypedDict, total=False):
    model: Any
    network: Network | None
    teacher: Teacher | None
    student: Student | None
    training: Training | None
    data: Data | DataFrame | None
    tasks: Tasks | None
    define: Mapping[str, Any] | None
    random: Mapping[str, Any] | None
    scalars: Mapping[str, Any] | None
    time: Time | None
    simulation: Simulation | None
    theory: Theory | DataFrame | None
    observe: Observe | None
    check: Check | None
    optimize: Optimize | None
    sweep: Mapping[str, Any] | None
    title: Any
    case: Sequence[Case] | None
    plot: Sequence[Plot] | None
