//! Reading a decimal integer of any length.

/// Reads a decimal integer as Java's `parseLong` does: a sign, then digits, and nothing else.
#[inline]
pub(crate) fn parse_integer(text: &[u8]) -> Option<i64> {
    let (negative, digits) = match text {
        [b'-', digits @ ..] => (true, digits),
        [b'+', digits @ ..] => (false, digits),
        digits => (false, digits),
    };
    // Eighteen digits cannot overflow, which spares the usual number all checks.
    if !matches!(digits.len(), 1..=18) {
        return core::str::from_utf8(text).ok()?.parse().ok();
    }
    let mut value = 0;
    for digit in digits.iter().map(|byte| byte.wrapping_sub(b'0')) {
        if digit > 9 {
            return None;
        }
        value = value * 10 + i64::from(digit);
    }
    Some(if negative { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_read_as_the_standard_library_reads_them() {
        let min = "-9223372036854775808";
        let max = "9223372036854775807";
        let over = "9223372036854775808";
        let padded = "+000000000000000000000007";
        for text in
            ["0", "-0", "+7", "-12", "007", min, max, over, padded, "", "-", "+-1", " 1", "1.0", "1:", "/"]
        {
            assert_eq!(parse_integer(text.as_bytes()), text.parse().ok(), "{text:?}");
        }
    }
}
