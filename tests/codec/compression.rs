//! Each codec that is built in, and the error for each that is not.
#![cfg_attr(not(any(feature = "zlib", feature = "lz4", feature = "zstd")), allow(unused))]

use proptest::prelude::*;
use rocketmq_wire::compress::{CompressError, Compression, Compressor};

use crate::support::*;

const CODECS: [(Compression, bool); 3] = [
    (Compression::Zlib, cfg!(feature = "zlib")),
    (Compression::Lz4, cfg!(feature = "lz4")),
    (Compression::Zstd, cfg!(feature = "zstd")),
];

#[test]
fn a_codec_is_built_in_with_its_feature() {
    for (codec, on) in CODECS {
        assert_eq!((codec.is_built_in(), codec.compress(b"data").is_ok()), (on, on));
    }
}

#[test]
#[cfg(not(all(feature = "zlib", feature = "lz4", feature = "zstd")))]
fn a_codec_that_is_not_built_in_is_named() {
    for ((codec, _), name) in CODECS.into_iter().zip(["zlib", "lz4", "zstd"]).filter(|((_, on), _)| !on) {
        let mut stored = rocketmq_wire::message::StoredMessage::new("orders");
        stored.sys_flags = stored.sys_flags.with_compression(Some(codec));
        assert!(matches!(codec.decompress(b"data", 99), Err(CompressError::NotBuiltIn { .. })));
        assert_fails_with(stored.plain_body(), &[name, "feature"]);
        assert_fails_with(stored.set_plain_body(b"data"), &[name, "feature"]);
    }
}

macro_rules! for_each_codec {
    ($($module:ident = $codec:ident if $feature:literal),*) => {$(
        #[cfg(feature = $feature)]
        mod $module {
            use super::*;

            proptest! {
                #![proptest_config(seeded())]

                #[test]
                fn data_comes_back(data in prop::collection::vec(0..4u8, 0..600)) {
                    inflates_within_its_length(Compression::$codec, &data);
                }
            }

            #[test]
            fn a_compressor_carries_nothing_over() {
                let mut compressor = Compressor::new(Compression::$codec);
                for len in [900, 0, 70_000, 900, 5] {
                    let data = orders(len);
                    let packed = compressor.compress(&data).unwrap();
                    assert!(packed == Compression::$codec.compress(&data).unwrap());
                    assert!(Compression::$codec.decompress(&packed, len).unwrap() == data);
                }
            }

            #[test]
            fn inflating_is_bounded() {
                for len in [0, 1, 65_536, 131_072, 131_073, 1 << 20] {
                    inflates_within_its_length(Compression::$codec, &vec![7; len]);
                }
            }

            #[test]
            fn cut_or_damaged_data_gives_nothing_wrong() {
                withstands_damage(Compression::$codec);
            }
        }
    )*};
}
for_each_codec!(zlib = Zlib if "zlib", lz4 = Lz4 if "lz4", zstd = Zstd if "zstd");

#[test]
#[cfg(feature = "zstd")]
fn zstd_stops_at_the_limit_however_wide_the_window() {
    // A window of 64 MiB, and blocks that each repeat a byte 131,072 times. Reading them all would find no end.
    let frame = [&[0x28, 0xB5, 0x2F, 0xFD, 0, 16 << 3][..], &[2, 0, 0x10, 7].repeat(9)].concat();
    assert_fails_with(Compression::Zstd.decompress(&frame, 1000), &["limit of 1000"]);
}

fn orders(len: usize) -> Vec<u8> {
    (0..).flat_map(|n: u64| format!("order {};", n * n).into_bytes()).take(len).collect()
}

#[test]
fn a_level_is_used_or_refused() {
    let zstd_levels = if cfg!(feature = "libzstd") { 22 } else { 1 };
    for (codec, max) in [(Compression::Zlib, 9), (Compression::Lz4, 1), (Compression::Zstd, zstd_levels)] {
        for level in [0, max + 1] {
            assert_fails_with(
                Compressor::with_level(codec, level),
                &[&format!("level {level}"), &format!("to {max}")],
            );
        }
        if codec.is_built_in() && max > 1 {
            let data = orders(20_000);
            let [quick, tight] =
                [1, max].map(|level| Compressor::with_level(codec, level).unwrap().compress(&data).unwrap());
            assert!(tight.len() < quick.len(), "{codec}");
            assert!(
                [quick, tight].iter().all(|packed| codec.decompress(packed, data.len()).unwrap() == data)
            );
        }
    }
}

#[test]
#[cfg(feature = "zlib")]
fn zlib_agrees_with_another_library() {
    use std::io::{Read, Write};
    for len in [0, 1, 5000, 300_000] {
        let data = orders(len);
        let mut theirs = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::best());
        theirs.write_all(&data).unwrap();
        assert!(Compression::Zlib.decompress(&theirs.finish().unwrap(), len).unwrap() == data);
        let mut read = Vec::new();
        flate2::read::ZlibDecoder::new(&Compression::Zlib.compress(&data).unwrap()[..])
            .read_to_end(&mut read)
            .unwrap();
        assert!(read == data);
    }
}

fn inflates_within_its_length(codec: Compression, data: &[u8]) {
    let packed = codec.compress(data).unwrap();
    for limit in [data.len(), usize::MAX] {
        assert!(codec.decompress(&packed, limit).unwrap() == data);
    }
    for limit in [0, data.len() / 2, data.len().saturating_sub(1)].into_iter().filter(|_| !data.is_empty()) {
        let error = codec.decompress(&packed, limit).unwrap_err();
        assert!(matches!(error, CompressError::TooLarge { limit: said, .. } if said == limit), "{error}");
    }
}

#[test]
#[cfg(any(feature = "lz4", feature = "zstd"))]
fn the_limit_counts_all_frames_together() {
    for codec in [Compression::Lz4, Compression::Zstd].into_iter().filter(|codec| codec.is_built_in()) {
        let frames = codec.compress(b"abc").unwrap().repeat(2);
        assert_eq!(codec.decompress(&frames, 6).unwrap(), b"abcabc");
        assert_fails_with(codec.decompress(&frames, 5), &["limit of 5"]);
    }
}

fn withstands_damage(codec: Compression) {
    for data in [String::new(), String::from_iter((0..60).map(|n| format!("order {};", n * n)))] {
        let packed = codec.compress(data.as_bytes()).unwrap();
        for at in 0..packed.len() {
            let cut = codec.decompress(&packed[..at], 1 << 20);
            assert!(matches!(cut, Err(CompressError::Damaged { .. })), "cut at {at}: {cut:?}");
            for bit in 0..8 {
                let mut damaged = packed.clone();
                damaged[at] ^= 1 << bit;
                // Some bits, such as padding, mean nothing.
                if let Ok(plain) = codec.decompress(&damaged, 1 << 20) {
                    assert!(plain == data.as_bytes(), "bit {bit} of byte {at}");
                }
            }
        }
    }
}
