//! The codec on the corpus, for comparing two versions of this crate. `benches/peers/run` compares it with others.

use bytes::BytesMut;
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use rocketmq_wire::compress::{Compression, Compressor};
use rocketmq_wire::frame::{Encoding, Format};
use support::bench::corpus;
use support::bench::workloads::{self, Outgoing, Sink};

/// Times one pass over `inputs`, in a new order each time, so that the CPU cannot learn them.
fn bench<'a, I, T>(
    c: &mut Criterion,
    name: &str,
    inputs: &'a [I],
    prepare: impl Fn(&[&'a I]) -> T,
    mut pass: impl FnMut(&mut T, &mut Sink),
) {
    let mut order = Vec::from_iter(inputs);
    let mut random = fastrand::Rng::with_seed(1);
    let mut sink = Sink { check: false, digest: 0 };
    c.benchmark_group("codec").throughput(Throughput::Elements(inputs.len() as u64)).bench_function(
        name,
        |b| {
            let shuffled = || {
                random.shuffle(&mut order);
                prepare(&order)
            };
            b.iter_batched_ref(shuffled, |input| pass(input, &mut sink), BatchSize::PerIteration);
        },
    );
}

fn each<I>(c: &mut Criterion, name: &str, inputs: &[I], mut op: impl FnMut(&I, &mut Sink)) {
    bench(c, name, inputs, <[_]>::to_vec, |order, sink| order.iter().for_each(|input| op(input, sink)));
}

fn frames(c: &mut Criterion) {
    let [from_go, signed] = ["send-go.bin", "send-signed.bin"].map(corpus::records);
    bench(c, "send-decode-go", &from_go, workloads::join, workloads::decode_long_sends);
    bench(c, "send-decode-signed", &signed, workloads::join, workloads::decode_sends);
    for (suffix, encoding) in [("json", Encoding::Json), ("binary", Encoding::Binary)] {
        let [sends, replies] = ["send", "reply"].map(|kind| corpus::records(&format!("{kind}-{suffix}.bin")));
        bench(c, &format!("send-decode-{suffix}"), &sends, workloads::join, workloads::decode_sends);
        bench(c, &format!("reply-decode-{suffix}"), &replies, workloads::join, workloads::decode_replies);

        let given = Vec::from_iter(sends.iter().map(|record| Outgoing::from_record(record)));
        let format = Format::default().encoding(encoding);
        let mut out = BytesMut::new();
        each(c, &format!("send-encode-{suffix}"), &given, |send, sink| send.encode(&format, &mut out, sink));
    }
}

fn bodies(c: &mut Criterion) {
    each(c, "route-publish", &corpus::records("route.bin"), |record, sink| {
        workloads::route_publish(&record[4..], sink)
    });
    each(c, "pull-decode", &corpus::records("pull.bin"), |record, sink| {
        workloads::pull_decode(&record[4..], sink)
    });
    let big = corpus::registration();
    each(c, "register-encode", &[rocketmq_wire::json::from_slice(&big).unwrap()], workloads::register_encode);
    each(c, "register-decode", &[big], |bytes, sink| workloads::register_decode(bytes, sink));
}

fn compression(c: &mut Criterion) {
    for codec in [Compression::Zlib, Compression::Zstd].into_iter().filter(|codec| codec.is_built_in()) {
        let mut compressor = Compressor::new(codec);
        each(c, &format!("{codec}-pack"), &corpus::records("orders.bin"), |record, sink| {
            workloads::pack(&mut compressor, &record[4..], sink)
        });
        each(
            c,
            &format!("{codec}-unpack"),
            &corpus::records(&format!("orders-{codec}.bin")),
            |record, sink| workloads::unpack(codec, &record[4..], sink),
        );
    }
}

criterion_group!(benches, frames, bodies, compression);
criterion_main!(benches);
