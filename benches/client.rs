//! A whole send through `Client`. The size is both the number of topics and the number of sends in flight.

use criterion::{Criterion, criterion_group, criterion_main};
use support::bench::scaling;
use support::bench::sending::Sending;

const ROUND: u32 = 20;

fn whole_send(c: &mut Criterion) {
    scaling::bench(
        c,
        "whole-send",
        &[100, 10_000],
        |_| ROUND,
        |size| {
            let mut sending = Sending::new(size);
            move |meter| {
                sending.serve();
                meter.count(|| sending.exchange(ROUND));
            }
        },
    );
}

criterion_group!(benches, whole_send);
criterion_main!(benches);
