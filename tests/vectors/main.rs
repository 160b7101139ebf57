//! The conformance vectors of `spec/vectors`. `spec/conformance.md` has the ops and the rules.

mod judge;
mod oracle;
#[path = "../../examples/conformance/testee/mod.rs"]
mod testee;

#[test]
fn frames() {
    assert_eq!(judge::run("frame", testee::answer), 146);
}

#[test]
fn routes() {
    assert_eq!(judge::run("route.", testee::answer), 50);
}

#[test]
fn addresses() {
    assert_eq!(judge::run("addresses.", testee::answer), 27);
}
