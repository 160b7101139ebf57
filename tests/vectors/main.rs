//! The conformance vectors of `spec/vectors`. `spec/conformance.md` has the ops and the rules.

mod judge;
mod oracle;
