//! Where the header of HAProxy's PROXY protocol ends. Load balancers put one in front of a connection's first frame.
//!
//! The client's address in it is not used, since anyone who can connect can claim any.

/// Version 1 is a line of text: `PROXY TCP4 192.0.2.9 192.0.2.1 40000 9876\r\n`.
const TEXT_START: &[u8] = b"PROXY ";
const MAX_TEXT_LEN: usize = 107;

/// Version 2 has this signature, two bytes on its kind, and two with the length of the rest.
const BINARY_START: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";
const BINARY_FIXED_LEN: usize = BINARY_START.len() + 4;

/// What the first bytes of a connection are.
pub(super) enum Progress {
    NoHeader,
    /// That cannot be told, or the header is not whole, before there are so many bytes.
    Needs(usize),
    Whole,
}

/// As lengths, both starts would declare a frame of over 200 MB, so no frame is mistaken for a header.
pub(super) fn progress(start: &[u8]) -> Progress {
    if start.starts_with(TEXT_START) {
        return match start.len() {
            _ if start.ends_with(b"\r\n") => Progress::Whole,
            MAX_TEXT_LEN.. => Progress::NoHeader,
            len => Progress::Needs(len + 1),
        };
    }
    if let Some(rest) = start.strip_prefix(BINARY_START) {
        let &[_, _, high, low, ..] = rest else { return Progress::Needs(BINARY_FIXED_LEN) };
        let len = BINARY_FIXED_LEN + usize::from(u16::from_be_bytes([high, low]));
        return if start.len() < len { Progress::Needs(len) } else { Progress::Whole };
    }
    if TEXT_START.starts_with(start) || BINARY_START.starts_with(start) {
        return Progress::Needs(start.len() + 1);
    }
    Progress::NoHeader
}
