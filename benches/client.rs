//! A whole send through `Client`. The size is both the number of topics and the number of sends in flight.
//!
//! With the feature `acl` it also has a signed one, and a bare HMAC of as many bytes as that signs.

use criterion::{Criterion, criterion_group, criterion_main};
use rocketmq_wire::client::Config;
use support::bench::scaling;
use support::bench::sending::Sending;

const ROUND: u32 = 20;

fn sends(c: &mut Criterion, name: &str, sizes: &[usize], config: &Config) {
    scaling::bench(
        c,
        name,
        sizes,
        |_| ROUND,
        |size| {
            let mut sending = Sending::with_config(size, config.clone());
            move |meter| {
                sending.serve();
                meter.count(|| sending.exchange(ROUND));
            }
        },
    );
}

fn whole_send(c: &mut Criterion) {
    sends(c, "whole-send", &[100, 10_000], &Config::default());
    #[cfg(feature = "acl")]
    signing(c);
}

#[cfg(feature = "acl")]
fn signing(c: &mut Criterion) {
    use std::hint::black_box;

    use hmac::{Hmac, KeyInit, Mac};
    use rocketmq_wire::{acl::Credentials, transport};

    /// The body, and the values of the fields.
    const SIGNED_LEN: usize = 1024 + 150;
    const SECRET: &str = "bench-secret";

    let transport = transport::Config::default().credentials(Some(Credentials::new("order-service", SECRET)));
    sends(c, "signed-send", &[100], &Config::default().transport(transport));
    scaling::bench(
        c,
        "bare-hmac",
        &[SIGNED_LEN],
        |_| ROUND,
        |len| {
            let bytes = vec![7; len];
            move |meter| {
                meter.count(|| {
                    for _ in 0..ROUND {
                        let mac = Hmac::<sha1::Sha1>::new_from_slice(black_box(SECRET.as_bytes())).unwrap();
                        black_box(mac.chain_update(black_box(&bytes)).finalize());
                    }
                });
            }
        },
    );
}

criterion_group!(benches, whole_send);
criterion_main!(benches);
