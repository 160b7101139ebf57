//! Hex as people paste it: either case, any white space, and perhaps `0x`, commas or colons.

use super::report::warn;

#[derive(Default)]
pub struct Hex {
    /// How to read a unit, if the text is UTF-16.
    utf16: Option<fn([u8; 2]) -> u16>,
    /// The start of a character that the last piece has cut.
    unfinished: Vec<u8>,
    /// The first digit of a byte.
    high: Option<u8>,
    line_ends: u64,
    strays: u64,
}

impl Hex {
    pub fn utf16(unit: fn([u8; 2]) -> u16) -> Self {
        Self { utf16: Some(unit), ..Self::default() }
    }

    /// Takes the next piece of the text.
    pub fn decode(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for character in self.characters(piece).chars() {
            if let Some(byte) = self.take(character) {
                bytes.push(byte);
            }
        }
        bytes
    }

    pub fn finish(self) {
        if self.strays > 1 {
            warn(format_args!("skipped {} characters in all that are no hex digits", self.strays));
        }
        if self.high.is_some() {
            warn("skipped the last hex digit, which is half a byte");
        }
    }

    fn characters(&mut self, piece: &[u8]) -> String {
        let bytes = [&self.unfinished, piece].concat();
        let (text, rest) = match self.utf16 {
            Some(unit) => {
                let (pairs, rest) = bytes.as_chunks();
                (String::from_utf16_lossy(&Vec::from_iter(pairs.iter().copied().map(unit))), rest)
            }
            None => {
                let cut = bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
                let (whole, rest) = bytes.split_at(bytes.len() - cut);
                (String::from_utf8_lossy(whole).into_owned(), rest)
            }
        };
        self.unfinished = rest.to_vec();
        text
    }

    fn take(&mut self, character: char) -> Option<u8> {
        match (character.to_digit(16), self.high) {
            (Some(low), Some(high)) => {
                self.high = None;
                return Some(high << 4 | low as u8);
            }
            (Some(high), None) => self.high = Some(high as u8),
            (None, Some(0)) if matches!(character, 'x' | 'X') => self.high = None,
            _ if character.is_whitespace() || matches!(character, ',' | ':' | '\u{FEFF}' | '\u{200B}') => {
                if character == '\n' {
                    self.line_ends += 1;
                }
            }
            _ => {
                if self.strays == 0 {
                    let line = self.line_ends + 1;
                    warn(format_args!(
                        "line {line}: {character:?} is no hex digit; text must be plain hex, as from xxd -p"
                    ));
                }
                self.strays += 1;
            }
        }
        None
    }
}
