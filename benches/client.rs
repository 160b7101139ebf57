//! A whole send through `Client`. The size is both the number of topics and the number of sends in flight.

#[path = "workloads/scaling.rs"]
mod scaling;
#[path = "workloads/sending.rs"]
mod sending;

use criterion::{Criterion, criterion_group, criterion_main};
use sending::Sending;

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
