//! Shows Lockstep's counterexamples as sequence diagrams.
