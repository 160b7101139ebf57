//! Every body and header of the schema, with seeded values, goes through serde_json and comes back equal.

use fastrand::Rng;
use rocketmq_wire::code::RequestCode;
use rocketmq_wire::frame::{Envelope, Format, Frame, Header};
use rocketmq_wire::json::from_slice;

use crate::generate::Generator;
use crate::schema::classes;
use crate::testee::classes::{self, BodyVisitor, HeaderVisitor, Typed};

const SEEDS: u64 = 12;

#[track_caller]
fn assert_survives<T: Typed>(value: &T) {
    let text = serde_json::to_string(value).unwrap_or_else(|error| panic!("{value:?}: {error}"));
    let tree = serde_json::to_value(value).unwrap();
    for read in
        [serde_json::from_str(&text), serde_json::from_reader(text.as_bytes()), serde_json::from_value(tree)]
    {
        assert_eq!(read.as_ref().map_err(ToString::to_string), Ok::<&T, _>(value), "{text}");
    }
}

/// Reads its content as the visited type, and tries that and the type's default.
struct Trip<T>(T);

impl BodyVisitor for Trip<&str> {
    type Output = ();

    fn visit<B: Typed>(self) {
        assert_survives(&B::default());
        assert_survives(&from_slice::<B>(self.0.as_bytes()).unwrap());
    }
}

impl<'a> HeaderVisitor<'a> for Trip<&'a Frame> {
    type Output = ();

    fn visit<H: Header<'a> + Typed>(self) {
        assert_survives(&H::default());
        assert_survives(&self.0.header::<H>().unwrap());
    }
}

#[test]
fn every_body() {
    for seed in 0..SEEDS {
        let mut generator = Generator(Rng::with_seed(seed));
        for (class, _) in classes("bodies") {
            let text = generator.value(class, 0, |_| true);
            classes::body(class, Trip(text.as_str())).expect(class);
        }
    }
}

#[test]
fn every_header() {
    for seed in 0..SEEDS {
        let mut generator = Generator(Rng::with_seed(seed));
        for (class, _) in classes("headers") {
            let mut envelope = Envelope::request(RequestCode(0), Format::default());
            for (key, value) in generator.fields(class, |_| true) {
                envelope = envelope.field(key, value.as_str().unwrap().to_owned());
            }
            classes::header(class, Trip(&envelope.to_frame(&(), b"").unwrap())).expect(class);
        }
    }
}
