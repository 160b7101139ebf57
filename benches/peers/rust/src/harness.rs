//! Corpus loading and the timer.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::allocations::allocations;
pub use crate::workloads::Sink;

pub struct Harness {
    pub peer: String,
    pub mode: String,
    dir: PathBuf,
    count: bool,
}

/// The only function whose instructions callgrind counts.
#[unsafe(no_mangle)]
#[inline(never)]
fn counted_pass(pass: &mut dyn FnMut()) {
    black_box(pass)();
    black_box(());
}

impl Harness {
    pub fn from_args() -> Self {
        let arg = |n| std::env::args().nth(n).unwrap_or_default();
        Self { peer: arg(1), dir: arg(2).into(), mode: arg(3), count: arg(4) == "count" }
    }

    pub fn file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.dir.join(name)).unwrap()
    }

    /// The records of a file, each with its 4-byte length in front.
    pub fn records(&self, name: &str) -> Vec<Vec<u8>> {
        let file = self.file(name);
        let mut rest = &file[..];
        let mut all = Vec::new();
        while let Some(len) = rest.first_chunk() {
            all.push(rest.split_off(..4 + u32::from_be_bytes(*len) as usize).unwrap().to_vec());
        }
        all
    }

    pub fn each<T>(&self, workload: &str, inputs: &[T], mut op: impl FnMut(&T, &mut Sink)) {
        self.bench(
            workload,
            inputs,
            |order| order.to_vec(),
            |order, sink| order.iter().for_each(|i| op(i, sink)),
        );
    }

    /// `prepare` is not timed: from the inputs in this pass's order, it makes what the library will use up.
    pub fn bench<'a, I, T>(
        &self,
        workload: &str,
        inputs: &'a [I],
        prepare: impl Fn(&[&'a I]) -> T,
        mut pass: impl FnMut(&mut T, &mut Sink),
    ) {
        if self.mode == "list" {
            println!("{workload}");
        }
        if !self.mode.is_empty() && self.mode != workload {
            return;
        }
        let ops = inputs.len();
        let mut order = Vec::from_iter(inputs);
        let mut seed = 1u64;
        let mut sink = Sink { check: true, digest: 0 };
        pass(&mut prepare(&order), &mut sink);
        let line = format!("{workload} {}", sink.digest);
        let right = self.peer == "floor"
            || String::from_utf8(self.file("digests.txt")).unwrap().lines().any(|l| l == line);
        let mut timed = |input: &mut T| {
            let mut sink = Sink { check: false, digest: 0 };
            pass(black_box(input), &mut sink);
            black_box(sink.digest)
        };
        if self.count {
            let mut input = prepare(&order);
            counted_pass(&mut || _ = timed(&mut input));
            return println!("{ops}");
        }
        let mut best = f64::MAX;
        let mut allocs = 0;
        let began = Instant::now();
        while began.elapsed() < Duration::from_millis(600) {
            let mut took = Duration::ZERO;
            let mut done = 0;
            while took < Duration::from_millis(5) {
                for i in 1..ops {
                    seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
                    order.swap(i, (seed >> 33) as usize % (i + 1));
                }
                let mut input = prepare(&order);
                let before = allocations();
                let start = Instant::now();
                timed(&mut input);
                took += start.elapsed();
                allocs = allocations() - before;
                done += ops;
            }
            best = best.min(took.as_nanos() as f64 / done as f64);
        }
        let peer = &self.peer;
        let allocs = allocs as f64 / ops as f64;
        let wrong = if right { "" } else { r#","wrong":true"# };
        let mut packed = String::new();
        if workload.ends_with("-pack") {
            // Outside the check, the digest of a packing pass is the sum of the lengths.
            packed = format!(r#","packed_len":{}"#, timed(&mut prepare(&order)) / ops as u64);
        }
        println!(
            r#"{{"peer":"{peer}","workload":"{workload}","ns_per_op":{best:.1},"allocs_per_op":{allocs:.1}{packed}{wrong}}}"#
        );
    }
}

/// Runs `read(kind, input)`, which gives a summary or `None` for an error, over odd.tsv.
pub fn odd(h: &Harness, read: fn(&str, &[u8]) -> Option<String>) {
    std::panic::set_hook(Box::new(|_| {}));
    for line in String::from_utf8(h.file("odd.tsv")).unwrap().lines() {
        let [name, kind, hex, want] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let input: Vec<u8> =
            (0..hex.len()).step_by(2).map(|i| u8::from_str_radix(&hex[i..i + 2], 16).unwrap()).collect();
        let got = match std::panic::catch_unwind(|| read(kind, &input).unwrap_or("error".into())) {
            Err(_) => "panic".into(),
            Ok(got) if got == want => "right".into(),
            Ok(got) if got == "error" || got == "no API" => got,
            Ok(got) => format!("wrong: {got}"),
        };
        println!("{}\t{name}\t{got}", h.peer);
    }
}

pub fn cloned<T: Clone>(order: &[&T]) -> Vec<T> {
    order.iter().copied().cloned().collect()
}
