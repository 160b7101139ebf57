//! Reading a list of name servers from an address server's answer.

use alloc::string::String;
use alloc::vec::Vec;

use crate::address::{AddressError, AddressList};
use crate::basics::Text;

/// The most of an answer that is looked at, and so the most that a driver need read.
pub const MAX_ANSWER_LEN: usize = 64 << 10;

/// The list is the first line that is not blank.
pub(super) fn read_list(body: &[u8]) -> Result<AddressList, FetchError> {
    let text = decode(&body[..body.len().min(MAX_ANSWER_LEN)]);
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    let line = match text.split_once(['\r', '\n']) {
        Some((line, _)) => line,
        None if body.len() < MAX_ANSWER_LEN => text,
        // The line may have been cut in the middle of an address.
        None => return Err(FetchError::TooLong),
    };
    Ok(line.parse()?)
}

/// The answer is often a file that someone has saved with Notepad, so a byte order mark may announce UTF-16.
fn decode(bytes: &[u8]) -> String {
    let read_unit = match bytes {
        [0xFF, 0xFE, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    let (pairs, _odd_byte) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(read_unit).collect();
    String::from_utf16_lossy(&units)
}

/// Why a fetch gave no list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// The driver could not fetch the URL.
    #[error("the address server cannot be reached: {0}")]
    Failed(Text),
    /// The driver did not report in time.
    #[error("the address server did not answer in time")]
    TimedOut,
    /// The status was not 200.
    #[error("the address server answered with the status {0}")]
    Status(u16),
    /// The first line does not end within [`MAX_ANSWER_LEN`].
    #[error("the address server's first line is over the limit of {MAX_ANSWER_LEN} bytes")]
    TooLong,
    /// The first line is no list of addresses.
    #[error("the address server's answer is no list: {0}")]
    BadList(AddressError),
}

// Not `#[from]`, which would give as the source what the message already has.
impl From<AddressError> for FetchError {
    fn from(error: AddressError) -> Self {
        Self::BadList(error)
    }
}
