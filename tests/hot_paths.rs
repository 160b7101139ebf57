//! The benchmarked paths give the digests that Java gives, and allocate no more than they must.

use bytes::BytesMut;
use rocketmq_wire::compress::{Compression, Compressor};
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
    assert_eq!(decode("send-decode-signed", "send-signed.bin", workloads::decode_sends), 128);
    assert_eq!(decode("send-decode-go", "send-go.bin", workloads::decode_long_sends), 128);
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

/// The allocations of 100 whole sends, after as many that have left their memory behind.
fn allocations_of_sends(mut sending: sending::Sending) -> u64 {
    sending.serve();
    sending.exchange(100);
    sending.serve();
    let before = allocations::allocations();
    sending.exchange(100);
    allocations::allocations() - before
}

#[test]
fn a_whole_send_through_a_client_allocates_four_times() {
    // Its id, its frame and the count of that one's owners, and its reply.
    let count = allocations_of_sends(sending::Sending::new(100));
    assert!(count <= 400, "{count}");
}

#[test]
#[cfg(feature = "acl")]
fn signing_a_send_allocates_four_more_times() {
    use rocketmq_wire::{acl::Credentials, client, transport};
    let transport = transport::Config::default().credentials(Some(Credentials::new("alice", "secret")));
    // The extra fields, the header's fields and their list, and the signature.
    let count = allocations_of_sends(sending::Sending::with_config(
        100,
        client::Config::default().transport(transport),
    ));
    assert!(count <= 400 + 400, "{count}");
}

#[test]
fn a_compressor_allocates_only_its_output_and_packs_about_as_tightly_as_java() {
    let bodies = corpus::records("orders.bin");
    for (codec, is_tight) in [(Compression::Zlib, true), (Compression::Zstd, cfg!(feature = "libzstd"))] {
        if !codec.is_built_in() {
            continue;
        }
        let javas = corpus::records(&format!("orders-{codec}.bin"));
        let unpack = |(): &mut (), sink: &mut Sink| {
            javas.iter().for_each(|packed| workloads::unpack(codec, &packed[4..], sink))
        };
        allocations_of(&format!("{codec}-unpack"), || (), unpack);

        let mut compressor = Compressor::new(codec);
        let pack = |(): &mut (), sink: &mut Sink| {
            bodies.iter().for_each(|body| workloads::pack(&mut compressor, &body[4..], sink))
        };
        let count = allocations_of(&format!("{codec}-pack"), || (), pack);
        let our_len: usize = bodies.iter().map(|body| compressor.compress(&body[4..]).unwrap().len()).sum();
        let javas_len: usize = javas.iter().map(|packed| packed.len() - 4).sum();
        if is_tight {
            // Each of the 8 outputs is made, and then cut to its length.
            assert!(count <= 2 * 8, "{codec}: {count}");
            assert!(our_len * 100 <= javas_len * 106, "{codec}: {our_len} bytes against {javas_len}");
        }
    }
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
