#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rocketmq_wire_fuzz::failover::check(data));
