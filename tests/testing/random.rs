//! Requests whose fields are extreme, in any order: each is answered, and nothing panics.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rocketmq_wire::frame::{Envelope, Format, Frame};
use rocketmq_wire::machine::UnixMillis;
use rocketmq_wire::protocol::offsets::*;
use rocketmq_wire::protocol::pop::*;
use rocketmq_wire::protocol::pull::*;
use rocketmq_wire::protocol::topics::{PutTopic, PutTopicHeader};
use rocketmq_wire::transport::FailureKind;

use crate::rig::*;

const VALUES: [&str; 13] = [
    "",
    "T",
    "%RETRY%G",
    "SCHEDULE_TOPIC_XXXX",
    "-1",
    "0",
    "1",
    "2",
    "7",
    "2147483647",
    "-2147483648",
    "9223372036854775807",
    "-9223372036854775808",
];

fn sound_requests() -> Vec<Frame> {
    let handle = PopHandle::from_wire("0 1 1000 0 0 broker-a 0 0");
    let mut reset = ResetOffsetsHeader::new("G", "T", UnixMillis(1));
    reset.offset = Some(0);
    let mut pop = PopHeader::new("G", "T", UnixMillis(0));
    pop.invisible_millis = 500;
    vec![
        send("T", 0, &[]),
        send("T", 0, &[("DELAY", "1")]),
        long_poll(0, 0, 10),
        heartbeat("one"),
        request::<SendBack>(&SendBackHeader::new("G", 0)),
        request::<CommitOffset>(&CommitOffsetHeader::new("G", "T", 0, 1)),
        request::<SearchOffset>(&SearchOffsetHeader::new("T", 0, UnixMillis(1))),
        request::<ResetOffsets>(&reset),
        request::<PutTopic>(&PutTopicHeader::new("T")),
        request::<Pop>(&pop),
        request::<Ack>(&AckHeader::new("G", "T", 0, 0, handle.clone())),
        request::<ChangeInvisibleTime>(&ChangeInvisibleTimeHeader::new("G", "T", 0, 0, handle, 500)),
    ]
}

fn changed(request: &Frame, changes: &[(usize, &str)]) -> Frame {
    let mut fields: BTreeMap<_, _> = request.fields();
    for &(index, value) in changes {
        let count = fields.len().max(1);
        if let Some(field) = fields.values_mut().nth(index % count) {
            *field = value.into();
        }
    }
    let mut envelope = Envelope::request(request.request_code().unwrap(), Format::default());
    envelope.extra = fields.into_iter().collect();
    envelope.to_frame(&(), request.body()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_request_is_answered_or_held(
        steps in prop::collection::vec(
            (select(sound_requests()), prop::collection::vec((0..64usize, select(&VALUES[..])), 0..3)),
            60,
        ),
    ) {
        let mut rig = Rig::new();
        rig.fill(0, &["a"; 3]);
        for (request, changes) in steps {
            let held = rig.broker().held_requests();
            let id = rig.start(0, &changed(&request, &changes));
            rig.run(20);
            if rig.broker().held_requests() <= held && let Err(failure) = rig.outcome(0, id) {
                prop_assert_ne!(failure.kind, FailureKind::TimedOut, "{:?}", changes);
            }
            rig.run(100);
        }
    }
}
