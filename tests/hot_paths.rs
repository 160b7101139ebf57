//! The benchmarked paths give the digests that Java gives, and allocate no more than they must.

use bytes::BytesMut;
use rocketmq_wire::frame::{Encoding, Format};
use support::bench::workloads::{self, Outgoing, Sink};
use support::bench::{allocations, corpus, sending};

#[global_allocator]
static ALLOCATOR: allocations::Counting = allocations::Counting;

/// Checks the digest of one pass, and gives the allocations of another.
fn allocations_of<T>(
    workload: &str,
    prepare: impl Fn() -> T,
    mut pass: impl FnMut(&mut T, &mut Sink),
) -> u64 {
    let mut sink = Sink { check: true, digest: 0 };
    pass(&mut prepare(), &mut sink);
    let digests = String::from_utf8(corpus::file("digests.txt")).unwrap();
    assert!(digests.lines().any(|line| line == format!("{workload} {}", sink.digest)), "{workload} is wrong");

    let mut input = prepare();
    let before = allocations::allocations();
    pass(&mut input, &mut Sink { check: false, digest: 0 });
    allocations::allocations() - before
}

#[test]
fn decoding_allocates_only_to_undo_escapes() {
    let decode = |workload, file, pass: fn(&mut BytesMut, &mut Sink)| {
        // A buffer allocates once when it is first split, however many frames follow.
        allocations_of(workload, || workloads::join(&corpus::records(file)), pass) - 1
    };
    assert_eq!(decode("send-decode-binary", "send-binary.bin", workloads::decode_sends), 0);
    assert_eq!(decode("reply-decode-binary", "reply-binary.bin", workloads::decode_replies), 0);
    assert_eq!(decode("reply-decode-json", "reply-json.bin", workloads::decode_replies), 0);
    // The properties of each of the 128 requests have escapes.
    assert_eq!(decode("send-decode-json", "send-json.bin", workloads::decode_sends), 128);
}

#[test]
fn encoding_allocates_nothing() {
    let given =
        Vec::from_iter(corpus::records("send-binary.bin").iter().map(|record| Outgoing::from_record(record)));
    for (workload, encoding) in
        [("send-encode-json", Encoding::Json), ("send-encode-binary", Encoding::Binary)]
    {
        let format = Format::default().encoding(encoding);
        let pass = |out: &mut BytesMut, sink: &mut Sink| {
            given.iter().for_each(|send| send.encode(&format, out, sink))
        };
        assert_eq!(allocations_of(workload, || BytesMut::with_capacity(4096), pass), 0);
    }
}

#[test]
fn a_whole_send_through_a_client_allocates_about_a_dozen_times() {
    let mut sending = sending::Sending::new(100);
    sending.serve();
    let before = allocations::allocations();
    sending.exchange(100);
    // Its properties, body and shared content; its id, twice, and the list of ids; the brokers tried; the frame and
    // its count of owners; the reply. The rest is room for the nodes of tables.
    let count = allocations::allocations() - before;
    assert!(count <= 100 * 13, "{count}");
}

#[test]
fn a_route_allocates_by_broker_and_not_by_queue() {
    let pass = |routes: &mut Vec<Vec<u8>>, sink: &mut Sink| {
        routes.iter().for_each(|route| workloads::route_publish(&route[4..], sink))
    };
    // Each of the 8 routes has 16 groups of brokers, and 128 queues.
    assert!(allocations_of("route-publish", || corpus::records("route.bin"), pass) <= 8 * 2 * 16);
}

#[test]
fn reading_a_pull_allocates_nothing() {
    let pass = |bodies: &mut Vec<Vec<u8>>, sink: &mut Sink| {
        bodies.iter().for_each(|body| workloads::pull_decode(&body[4..], sink))
    };
    assert_eq!(allocations_of("pull-decode", || corpus::records("pull.bin"), pass), 0);
}

#[test]
fn a_registration_allocates_about_once_for_a_topic_when_read_and_hardly_when_written() {
    let bytes = corpus::registration();
    let read = allocations_of("register-decode", || (), |(), sink| workloads::register_decode(&bytes, sink));
    assert!(read <= 10_000, "{read}");
    let body = rocketmq_wire::json::from_slice(&bytes).unwrap();
    // A buffer that doubles reaches 2 MiB in at most 21 steps.
    assert!(
        allocations_of("register-encode", || (), |(), sink| workloads::register_encode(&body, sink)) <= 21
    );
}
