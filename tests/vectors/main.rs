//! The conformance vectors of `spec/vectors`. `spec/conformance.md` has the ops and the rules.

mod differential;
mod dledger;
#[cfg(feature = "controlled")]
mod epoch_stream;
mod exchanges;
mod forms;
mod generate;
mod judging;
mod oracle;
mod schema;
mod serde_json_trips;
#[path = "../../examples/conformance/testee/mod.rs"]
mod testee;
mod tolerance;

use support::judge;

#[test]
fn frames() {
    assert_eq!(judge::run("frame", testee::answer), 146);
}

#[test]
fn headers() {
    assert_eq!(judge::run("header.", testee::answer), 464);
}

#[test]
fn bodies() {
    assert_eq!(judge::run("body.", testee::answer), 373);
}

#[test]
#[cfg_attr(not(feature = "zlib"), ignore = "needs --all-features")]
fn exchanges() {
    assert_eq!(judge::run("exchange.", testee::answer), 2272);
}

#[test]
fn routes() {
    assert_eq!(judge::run("route.", testee::answer), 50);
}

#[test]
fn addresses() {
    assert_eq!(judge::run("addresses.", testee::answer), 27);
}

#[test]
#[cfg_attr(not(feature = "zlib"), ignore = "needs --all-features")]
fn registrations() {
    assert_eq!(judge::run("register.", testee::answer), 27);
}

#[test]
#[cfg_attr(not(all(feature = "zlib", feature = "lz4", feature = "zstd")), ignore = "needs --all-features")]
fn messages() {
    assert_eq!(["message", "batch.", "properties."].map(|ops| judge::run(ops, testee::answer)), [85, 25, 15]);
}

#[test]
#[cfg_attr(not(feature = "acl"), ignore = "needs --all-features")]
fn signatures() {
    assert_eq!(judge::run("acl.", testee::answer), 27);
}

#[test]
#[cfg_attr(not(feature = "consistent-hash"), ignore = "needs --all-features")]
fn sharing_and_picking_queues() {
    assert_eq!(["allocate", "queue."].map(|ops| judge::run(ops, testee::answer)), [44, 32]);
}
