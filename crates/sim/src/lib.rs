//! Internal to orderpar: training finite networks.
