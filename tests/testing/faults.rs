//! Being slow, and failing.

use rocketmq_wire::code::{RequestCode, ResponseCode};
use rocketmq_wire::testing::Fault;
use rocketmq_wire::transport::FailureKind;

use crate::rig::*;

const SEND: RequestCode = RequestCode::SEND_MESSAGE_V2;

#[test]
fn a_delay_holds_back_only_the_reply_and_only_for_its_code() {
    let mut rig = Rig::new();
    rig.broker().inject(Fault::delay(ms(500)).on(SEND));
    let start = rig.cluster.now();
    let sent = rig.start(1, &send("T", 0, &[]));
    rig.run(1);
    let (reply, took) = rig.timed(&pull(0, 0, "*"));
    assert_eq!((offsets(&reply), took), (vec![0], ms(2)));
    rig.outcome(1, sent).unwrap();
    assert_eq!(rig.cluster.now() - start, ms(502));

    rig.broker().inject(Fault::delay(ms(50)));
    assert_eq!(rig.timed(&long_poll(1, 0, 1000)).1, ms(1052));
    rig.broker().heal();
    assert_eq!(rig.timed(&send("T", 0, &[])).1, ms(2));
}

#[test]
fn a_failure_is_used_up_and_goes_with_a_delay() {
    let mut rig = Rig::new();
    rig.broker().inject(Fault::drop_request().times(0));
    rig.broker().inject(Fault::answer(ResponseCode::SYSTEM_BUSY).on(SEND).times(2));
    rig.broker().inject(Fault::delay(ms(10)).on(SEND).times(1));
    assert_eq!(rig.ask(&pull(0, 0, "*")).code(), 19);
    for expected in [(2, ms(12)), (2, ms(2)), (0, ms(2))] {
        let (reply, took) = rig.timed(&send("T", 0, &[]));
        assert_eq!((reply.code(), took), expected);
    }
    assert_eq!((rig.broker().requests(SEND), rig.storage().offsets("T", 0)), (3, 0..1));
}

#[test]
fn only_a_dropped_reply_leaves_the_message_stored() {
    for (fault, stored) in [(Fault::drop_request(), 0..0), (Fault::drop_reply(), 0..1)] {
        let mut rig = Rig::new();
        rig.broker().inject(fault);
        let sent = rig.start(0, &send("T", 0, &[]));
        assert_eq!(rig.outcome(0, sent).unwrap_err().kind, FailureKind::TimedOut);
        assert_eq!(rig.storage().offsets("T", 0), stored);
    }
}
