//! Reads `benches/corpus`.

pub fn file(name: &str) -> Vec<u8> {
    std::fs::read(crate::in_repository("benches/corpus").join(name)).unwrap()
}

/// The records of a file, each with its 4-byte length in front.
pub fn records(name: &str) -> Vec<Vec<u8>> {
    let file = file(name);
    let mut rest = &file[..];
    let mut all = Vec::new();
    while let Some(len) = rest.first_chunk() {
        all.push(rest.split_off(..4 + u32::from_be_bytes(*len) as usize).unwrap().to_vec());
    }
    all
}

/// The body that registers 10,000 topics.
pub fn registration() -> Vec<u8> {
    std::io::read_to_string(flate2::read::GzDecoder::new(&file("register.json.gz")[..])).unwrap().into()
}
