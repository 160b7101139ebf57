//! The header of HAProxy's PROXY protocol, which a load balancer puts in front of a connection's first frame.

const V1_START: &[u8] = b"PROXY ";
/// With its line end.
const V1_MAX_LEN: usize = 107;
const V2_START: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";

/// The length of the header that starts a stream: 0 if it has none, and `None` if more bytes are needed.
///
/// As a frame's length, either start would be over 200 MB, so no frame is taken for a header.
pub fn len(stream: &[u8]) -> Option<usize> {
    if stream.starts_with(V1_START) {
        let line = &stream[..stream.len().min(V1_MAX_LEN)];
        return match line.windows(2).position(|pair| pair == b"\r\n") {
            Some(end) => Some(end + 2),
            None if line.len() < V1_MAX_LEN => None,
            None => Some(0),
        };
    }
    if let Some(rest) = stream.strip_prefix(V2_START) {
        let &[_version, _family, high, low] = rest.first_chunk()?;
        let len = V2_START.len() + 4 + usize::from(u16::from_be_bytes([high, low]));
        return (len <= stream.len()).then_some(len);
    }
    if V1_START.starts_with(stream) || V2_START.starts_with(stream) { None } else { Some(0) }
}
