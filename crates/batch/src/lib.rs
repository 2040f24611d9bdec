//! Internal to orderpar: scheduling runs and storing them.
