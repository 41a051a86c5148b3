//! Reads the few values that we need of a line of JSON, and steps over the rest.
//!
//! Most of a transcript is prompts, tool output and records that we never use. A JSON parser would visit each of
//! their escapes and members, where the line's marks lead straight to a value's end. A wanted string with escapes is
//! decoded by serde_json.
//! A value of the wrong type reads as absent and costs nothing else.

use std::borrow::Cow;

use super::marks::Marks;
use crate::base::json;

const DEEPEST_FIELD: u32 = 128;

/// A place in a line. Its methods return `None` where the line is not whole JSON.
pub struct Skimmer<'a, 'm> {
    bytes: &'a [u8],
    marks: &'m Marks,
    at: usize,
    depth: u32,
}

/// A value that fills itself in place, if the JSON at hand has its type.
pub trait Field<'a>: Default {
    fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()>;
}

/// Fills `value` from the first line of these bytes, if that is one object.
pub fn read<'a>(bytes: &'a [u8], value: &mut impl Field<'a>) -> Option<()> {
    let mut marks = Marks::default();
    let length = marks.find(bytes).unwrap_or(bytes.len());
    read_marked(&bytes[..length], &marks, value)
}

pub fn read_marked<'a>(line: &'a [u8], marks: &Marks, value: &mut impl Field<'a>) -> Option<()> {
    let mut json = Skimmer { bytes: line, marks, at: 0, depth: 0 };
    if json.peek()? != b'{' {
        return None;
    }
    value.read(&mut json)?;
    json.peek().is_none().then_some(())
}

impl<'a> Skimmer<'a, '_> {
    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.at)? {
                b' ' | b'\t' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    /// Calls `member` with each key of an object; it has to read or skip the key's value.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&'a [u8], &mut Self) -> Option<()>) -> Option<()> {
        self.sequence(b'{', b'}', |json| {
            json.expect(b'"')?;
            let key = json.rest_of_string()?;
            json.expect(b':')?;
            member(key, json)
        })
    }

    /// Calls `item` at each item of a list; it has to read or skip the item.
    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence(b'[', b']', item)
    }

    /// Steps over one value, however deep. A record that was cut off inside it leaves a string or a bracket open,
    /// even with another record glued on, so nothing else in it needs a check.
    #[inline(always)]
    pub fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.at = self.marks.next_quote(self.at + 1)? + 1,
            b'{' | b'[' => self.at = self.marks.closing_bracket(self.bytes, self.at)? + 1,
            b'0'..=b'9' | b'-' | b't' | b'f' | b'n' => _ = self.word(),
            _ => return None,
        }
        (self.at <= self.bytes.len()).then_some(())
    }

    #[inline(always)]
    fn sequence(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        if self.peek()? != open || self.depth == DEEPEST_FIELD {
            return self.skip();
        }
        (self.at, self.depth) = (self.at + 1, self.depth + 1);
        let mut has_more = self.peek()? != close;
        while has_more {
            item(self)?;
            has_more = self.expect(b',').is_some();
        }
        self.depth -= 1;
        self.expect(close)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.bytes.get(self.at) == Some(&byte) || self.peek()? == byte).then(|| self.at += 1)
    }

    #[inline(always)]
    fn rest_of_string(&mut self) -> Option<&'a [u8]> {
        let end = self.marks.next_quote(self.at)?;
        self.bytes.get(std::mem::replace(&mut self.at, end + 1)..end)
    }

    /// A number, `true`, `false` or `null`.
    #[inline]
    fn word(&mut self) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let is_inside = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let length = rest.iter().take_while(is_inside).count();
        self.at += length;
        &rest[..length]
    }
}

/// A string as it stands in the line. It is empty when absent.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    pub const fn word(word: &'a str) -> Self {
        Self(word.as_bytes())
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The bytes with their escapes, for comparing with a word that needs none.
    pub fn raw(self) -> &'a [u8] {
        self.0
    }

    /// Whether it is printable ASCII without an escape, as nearly all ids and names are.
    pub fn is_plain(self) -> bool {
        self.0.iter().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(byte) & (*byte != b'\\'))
    }

    /// Bad bytes and lone surrogates become U+FFFD.
    pub fn decoded(self) -> Cow<'a, str> {
        match str::from_utf8(self.0) {
            Ok(plain) if !self.0.contains(&b'\\') => plain.into(),
            _ => serde_json::from_str::<String>(&format!("\"{}\"", json::repair(self.0))).unwrap_or_default().into(),
        }
    }

    /// The prefix has nothing that JSON has to escape, though some writers escape a leading `<`.
    pub fn starts_with(self, prefix: &str) -> bool {
        self.0.starts_with(prefix.as_bytes()) || (self.0.starts_with(br"\u003") && self.decoded().starts_with(prefix))
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, word: &&str) -> bool {
        self.0 == word.as_bytes()
    }
}

impl<'a> Field<'a> for Text<'a> {
    #[inline]
    fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()> {
        if json.expect(b'"').is_none() {
            return json.skip();
        }
        self.0 = json.rest_of_string()?;
        Some(())
    }
}

/// A number that is negative reads as absent.
impl Field<'_> for Option<f64> {
    fn read(&mut self, json: &mut Skimmer) -> Option<()> {
        if !json.peek()?.is_ascii_digit() {
            return json.skip();
        }
        *self = Some(str::from_utf8(json.word()).ok()?.parse().ok()?);
        Some(())
    }
}

impl Field<'_> for u64 {
    fn read(&mut self, json: &mut Skimmer) -> Option<()> {
        // Nearly all counts are small and whole.
        let (mut whole, rest) = (0, &json.bytes[json.at..]);
        for (length, &byte) in rest.iter().take(16).enumerate() {
            match byte {
                b'0'..=b'9' => whole = 10 * whole + u64::from(byte - b'0'),
                b',' | b'}' if length > 0 => {
                    (*self, json.at) = (whole, json.at + length);
                    return Some(());
                }
                _ => break,
            }
        }
        let mut number = None::<f64>;
        number.read(json)?;
        *self = number.map_or(*self, |number| number as u64);
        Some(())
    }
}

/// It is true for `true`, an object, and text that is not empty: markers come in all three shapes.
impl Field<'_> for bool {
    fn read(&mut self, json: &mut Skimmer) -> Option<()> {
        let (first, mut text) = (json.peek()?, Text::default());
        text.read(json)?;
        *self = matches!(first, b't' | b'{') || !(text.is_empty() || text == "false");
        Some(())
    }
}

impl Field<'_> for Option<bool> {
    fn read(&mut self, json: &mut Skimmer) -> Option<()> {
        let first = json.peek()?;
        *self = matches!(first, b't' | b'f').then_some(first == b't');
        json.skip()
    }
}

/// A value, with the bytes that spell it.
#[derive(Default)]
pub struct Spelt<'a, T> {
    pub value: T,
    pub bytes: &'a [u8],
}

impl<'a, T: Field<'a>> Field<'a> for Spelt<'a, T> {
    fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()> {
        json.peek()?;
        let start = json.at;
        self.value.read(json)?;
        self.bytes = &json.bytes[start..json.at];
        Some(())
    }
}

/// An object whose keys are not known in advance.
#[derive(Default)]
pub struct Members<'a, T>(pub Vec<(Text<'a>, T)>);

impl<'a, T: Field<'a>> Field<'a> for Members<'a, T> {
    fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()> {
        json.object(|key, json| self.0.push_mut((Text(key), T::default())).1.read(json))
    }
}

impl<'a, T: Field<'a>> Field<'a> for Vec<T> {
    fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()> {
        self.clear();
        json.list(|json| self.push_mut(T::default()).read(json))
    }
}

/// Declares a struct that reads the named keys of an object and skips the rest.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident { $($key:literal => $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[derive(Default)]
        pub struct $name<'a> {
            $(pub $field: $kind,)*
            _line: std::marker::PhantomData<&'a ()>,
        }

        impl<'a> Field<'a> for $name<'a> {
            fn read(&mut self, json: &mut Skimmer<'a, '_>) -> Option<()> {
                // A `match` would compare a key byte by byte.
                json.object(|key, json| $(if key == $key { self.$field.read(json) } else)* { json.skip() })
            }
        }
    };
}
pub(super) use object;

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use serde_json::Value;

    use super::*;

    object!(Probe {
        b"text" => text: Text<'a>,
        b"count" => count: u64,
        b"more" => more: Vec<Probe<'a>>,
    });

    fn objects(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
        btree_map("text|count|more|other|a\"b", values, 0..6).prop_map(Value::from_iter)
    }

    fn documents() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![
            r#"[a"\\\n\x01é😀{}:,]{0,200}"#.prop_map(Value::from),
            any::<i32>().prop_map(Value::from),
            (-1e3..1e20).prop_map(Value::from),
            any::<Option<bool>>().prop_map(Value::from),
        ];
        objects(leaves.prop_recursive(4, 40, 5, |inner| {
            prop_oneof![vec(inner.clone(), 0..4).prop_map(Value::from), objects(inner)]
        }))
    }

    fn agrees(probe: &Probe, value: &Value) -> bool {
        let more = value["more"].as_array().map_or(&[][..], Vec::as_slice);
        probe.text.decoded() == value["text"].as_str().unwrap_or_default()
            && probe.count == value["count"].as_f64().unwrap_or(0.0) as u64
            && probe.more.len() == more.len()
            && probe.more.iter().zip(more).all(|(probe, value)| agrees(probe, value))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn skimming_finds_what_a_parser_finds(value in documents()) {
            for line in [value.to_string(), format!("{value:#}").replace('\n', "\r")] {
                let mut probe = Probe::default();
                prop_assert!(read(line.as_bytes(), &mut probe).is_some() && agrees(&probe, &value));
            }
        }

        #[test]
        fn a_line_that_was_cut_off_is_never_whole(value in documents(), share in 0.0..1.0) {
            let line = value.to_string().into_bytes();
            let cut = &line[..1 + ((line.len() - 1) as f64 * share) as usize];
            for damaged in [cut, &[cut, br#"{"type":"user","message":{"content":"Go"}}"#].concat()] {
                prop_assert!(read(damaged, &mut Probe::default()).is_none());
            }
        }
    }
}
