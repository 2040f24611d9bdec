//! Simulation, theory and a statistical verdict for on-line learning in teacher-student networks.
