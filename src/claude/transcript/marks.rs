//! Marks where the strings, objects and lists of a line begin and end, 64 bytes at a time.
//!
//! With the marks, stepping over a value takes no look at its bytes. The way to find them without a branch is that of
//! Langdale and Lemire's simdjson.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// A bit for each of 64 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bits {
    /// The quotes that begin or end a string.
    quotes: u64,
    /// The brackets and braces that are in no string.
    brackets: u64,
}

/// The marks of the latest line. Bits past its end mean nothing.
pub struct Marks {
    level: Level,
    bits: Vec<Bits>,
}

impl Default for Marks {
    /// They are found with the widest vectors that this processor has.
    fn default() -> Self {
        Self { level: Level::new(), bits: Vec::new() }
    }
}

impl Marks {
    /// Marks the first line of these bytes, and returns where its newline is.
    pub fn find(&mut self, bytes: &[u8]) -> Option<usize> {
        self.bits.clear();
        let newline = dispatch!(self.level, simd => find(simd, bytes, &mut self.bits));
        // A search looks at two blocks at once.
        self.bits.push(Bits::default());
        newline
    }

    /// The first quote from this place on.
    #[inline]
    pub fn next_quote(&self, from: usize) -> Option<usize> {
        let [first, second] = self.bits.get(from / 64..)?.first_chunk()?;
        let near = ((u128::from(second.quotes) << 64 | u128::from(first.quotes)) >> (from % 64)) as u64;
        if near != 0 {
            return Some(from + near.trailing_zeros() as usize);
        }
        let block = (from / 64 + 1..self.bits.len()).find(|&block| self.bits[block].quotes != 0)?;
        Some(64 * block + self.bits[block].quotes.trailing_zeros() as usize)
    }

    /// The bracket that closes the one at `open` in the line.
    pub fn closing_bracket(&self, line: &[u8], open: usize) -> Option<usize> {
        let (mut depth, mut wanted) = (0_isize, u64::MAX << (open % 64));
        for (block, bits) in self.bits.iter().enumerate().skip(open / 64) {
            let mut brackets = bits.brackets & std::mem::replace(&mut wanted, u64::MAX);
            while brackets != 0 {
                let at = 64 * block + brackets.trailing_zeros() as usize;
                depth += if matches!(line.get(at)?, b'{' | b'[') { 1 } else { -1 };
                if depth == 0 {
                    return Some(at);
                }
                brackets &= brackets - 1;
            }
        }
        None
    }
}

#[inline(always)]
fn find<S: Simd>(simd: S, bytes: &[u8], marks: &mut Vec<Bits>) -> Option<usize> {
    let ((blocks, rest), mut marker) = (bytes.as_chunks::<64>(), Marker::default());
    for (index, block) in blocks.iter().enumerate() {
        if let Some(newline) = marker.mark(u8x64::from_slice(simd, block), marks) {
            return Some(64 * index + newline);
        }
    }
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    Some(64 * blocks.len() + marker.mark(u8x64::from_slice(simd, &last), marks)?)
}

/// What one block leaves to the next.
#[derive(Default)]
struct Marker {
    /// This is 1 if the block ended in a backslash that escapes the next one's first byte.
    escapes: u64,
    /// All its bits are set if the block ended inside a string.
    in_string: u64,
}

impl Marker {
    /// Returns where the block's first newline is.
    #[inline(always)]
    fn mark<S: Simd>(&mut self, block: u8x64<S>, marks: &mut Vec<Bits>) -> Option<usize> {
        let quotes = block.simd_eq(b'"').to_bitmask() & !self.escaped(block.simd_eq(b'\\').to_bitmask());
        let mut brackets = 0;
        // Most blocks lie inside one long string.
        if quotes != 0 || self.in_string == 0 {
            // Each quote flips all the bits from its own on.
            let strings = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |bits, by| bits ^ bits << by) ^ self.in_string;
            self.in_string = 0_u64.wrapping_sub(strings >> 63);
            // This bit is all that tells a square bracket from a curly one.
            let curled = block | 0x20;
            brackets = (curled.simd_eq(b'{') | curled.simd_eq(b'}')).to_bitmask() & !strings;
        }
        marks.push(Bits { quotes, brackets });
        let newlines = block.simd_eq(b'\n');
        if newlines.any_true() { Some(newlines.to_bitmask().trailing_zeros() as usize) } else { None }
    }

    /// The bytes that follow an odd number of backslashes. Subtracting a run of them from its own
    /// shift flips every other bit from the run's start.
    #[inline(always)]
    fn escaped(&mut self, backslashes: u64) -> u64 {
        const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
        let starts = backslashes & !self.escapes;
        let escapes_and_ends = (starts << 1 | ODD_BITS).wrapping_sub(starts) ^ ODD_BITS;
        let escaped = escapes_and_ends ^ (backslashes | self.escapes);
        self.escapes = (escapes_and_ends & backslashes) >> 63;
        escaped
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The places of the quotes and of the brackets, found one byte at a time.
    fn plainly(line: &[u8]) -> [Vec<usize>; 2] {
        let ([mut quotes, mut brackets], mut is_escaped) = ([Vec::new(), Vec::new()], false);
        for (at, byte) in line.iter().enumerate() {
            match byte {
                b'"' if !is_escaped => quotes.push(at),
                b'{' | b'}' | b'[' | b']' if quotes.len() % 2 == 0 => brackets.push(at),
                _ => {}
            }
            is_escaped = *byte == b'\\' && !is_escaped;
        }
        [quotes, brackets]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn vectors_of_any_width_mark_what_a_plain_walk_does(text in r#"([\\"{}\[\]é;]|\\{1,70}|a{1,90}){0,60}(\n["{a]{0,70})?"#) {
            let line = text.split('\n').next().unwrap().as_bytes();
            for level in [Level::baseline(), Level::new()] {
                let mut marks = Marks { level, bits: Vec::new() };
                prop_assert_eq!(marks.find(text.as_bytes()), text.find('\n'));
                let places = |of: fn(&Bits) -> u64| {
                    Vec::from_iter((0..line.len()).filter(|at| of(&marks.bits[at / 64]) >> (at % 64) & 1 == 1))
                };
                let [quotes, brackets] = plainly(line);
                prop_assert_eq!((&places(|bits| bits.quotes), places(|bits| bits.brackets)), (&quotes, brackets));
                for from in 0..line.len() {
                    let found = marks.next_quote(from).filter(|&at| at < line.len());
                    prop_assert_eq!(found, quotes.iter().copied().find(|&at| at >= from));
                }
            }
        }
    }
}
