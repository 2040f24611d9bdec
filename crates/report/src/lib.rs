//! Internal to orderpar: tables, plots and pages.
