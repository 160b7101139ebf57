//! Runs a workload at several sizes: under criterion, or for `benches/instructions` under callgrind.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::Criterion;

/// Adds up the time of the parts of a round that count.
#[derive(Default)]
pub struct Meter(Duration);

impl Meter {
    pub fn count(&mut self, mut part: impl FnMut()) {
        let start = Instant::now();
        counted_pass(&mut part);
        self.0 += start.elapsed();
    }
}

/// The only function whose instructions callgrind counts.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted_pass(part: &mut dyn FnMut()) {
    black_box(part)();
    black_box(());
}

/// `prepare` gives a function that runs one round, of as many operations as `ops` says for its size.
pub fn bench<R: FnMut(&mut Meter)>(
    c: &mut Criterion,
    name: &str,
    sizes: &[usize],
    ops: impl Fn(usize) -> u32,
    prepare: impl Fn(usize) -> R,
) {
    for &size in sizes {
        let name = format!("{name}/{size}");
        let ops = ops(size);
        match std::env::var("COUNT") {
            Ok(wanted) if wanted == "list" => println!("{name}"),
            Ok(wanted) if wanted == name => {
                let mut round = prepare(size);
                for _ in 0..20 {
                    round(&mut Meter::default());
                }
                println!("{}", 20 * ops);
            }
            Ok(_) => {}
            Err(_) => {
                let mut round = None;
                c.bench_function(&name, |b| {
                    let round = round.get_or_insert_with(|| prepare(size));
                    b.iter_custom(|rounds| {
                        let mut meter = Meter::default();
                        for _ in 0..rounds {
                            round(&mut meter);
                        }
                        meter.0 / ops
                    });
                });
            }
        }
    }
}
