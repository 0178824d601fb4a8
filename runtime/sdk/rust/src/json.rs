use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::str::FromStr;

/// JSON text that is read only as far as it is asked about, which is much quicker than parsing it all.
/// It is not validated. What is missing or of another type gives `None`, never a panic.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a [u8]); // from the value's first byte to the end of the whole text

impl<'a> Json<'a> {
    /// Wraps JSON text.
    pub fn new(text: &'a [u8]) -> Json<'a> {
        Json(text.trim_ascii_start())
    }

    /// A member of an object. Of members with the same name, it takes the first.
    pub fn get(self, name: &str) -> Json<'a> {
        let mut key = self.pass(b'{');
        while key.0.first() == Some(&b'"') {
            let (raw, rest) = key.0.split_at(string_len(key.0));
            let value = Json::new(rest).pass(b':');
            if raw.len() >= name.len() + 2 && content(raw).is_some_and(|key| *key == *name.as_bytes()) {
                return value;
            }
            key = value.skip().pass(b',');
        }
        Json(&[])
    }

    /// An element of an array.
    pub fn at(self, index: usize) -> Json<'a> {
        self.elements().nth(index).unwrap_or(Json(&[]))
    }

    /// The elements of an array.
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> {
        std::iter::successors(Some(self.pass(b'[')), |element| Some(element.skip().pass(b',')))
            .take_while(|element| element.exists())
    }

    /// The members of an object.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let value = |key: Json<'a>| key.skip().pass(b':');
        std::iter::successors(Some(self.pass(b'{')), move |key| Some(value(*key).skip().pass(b',')))
            .map_while(move |key| Some((key.as_str()?, value(key))))
    }

    /// Whether there is a value, even `null`.
    pub fn exists(self) -> bool {
        !matches!(self.0.first(), None | Some(b']' | b'}' | b','))
    }

    /// The value's own text, which keeps every digit of a number.
    pub fn raw(self) -> &'a [u8] {
        &self.0[..value_len(self.0)]
    }

    /// The content of a string.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        Some(match content(self.raw())? {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
        })
    }

    /// The content of a string, or an empty one.
    pub fn text(self) -> String {
        self.as_str().unwrap_or_default().into_owned()
    }

    /// A whole number that fits.
    pub fn as_i64(self) -> Option<i64> {
        self.parse()
    }

    /// A number.
    pub fn as_f64(self) -> Option<f64> {
        self.parse()
    }

    /// `true` or `false`.
    pub fn as_bool(self) -> Option<bool> {
        self.parse()
    }

    fn parse<T: FromStr>(self) -> Option<T> {
        std::str::from_utf8(self.raw()).ok()?.parse().ok()
    }

    fn pass(self, mark: u8) -> Json<'a> {
        Json::new(self.0.strip_prefix(&[mark]).unwrap_or_default())
    }

    fn skip(self) -> Json<'a> {
        Json::new(&self.0[value_len(self.0)..])
    }
}

/// The large objects and arrays of the run's payload that have been passed over, so that however many fields are
/// read, each of them is scanned once.
struct LargeValues {
    payload: Range<usize>,
    /// The address and the length of each.
    values: Vec<(usize, usize)>,
}

thread_local! {
    static LARGE: RefCell<LargeValues> = const { RefCell::new(LargeValues { payload: 0..0, values: Vec::new() }) };
}

impl Json<'_> {
    /// Marks the run's payload, which neither moves nor changes until the run ends.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn watch(self) {
        let start = self.0.as_ptr() as usize;
        LARGE.with_borrow_mut(|large| large.payload = start..start + self.0.len());
    }
}

fn value_len(text: &[u8]) -> usize {
    const MIN_BYTES: usize = 512;
    // Only a few values can be this large a part, which keeps the list short.
    const PART: usize = 32;
    const MAX_VALUES: usize = 64;
    if text.len() < MIN_BYTES || !matches!(text[0], b'{' | b'[') {
        return scan_value(text);
    }
    let start = text.as_ptr() as usize;
    LARGE.with_borrow_mut(|large| {
        // A text that ends sooner is a part that the handler has cut out, in which the value may be cut short.
        if !large.payload.contains(&start) || start + text.len() != large.payload.end {
            return scan_value(text);
        }
        if let Some(&(_, len)) = large.values.iter().find(|(known, _)| *known == start) {
            return len;
        }
        let len = scan_value(text);
        if len >= MIN_BYTES.max(large.payload.len() / PART) && large.values.len() < MAX_VALUES {
            large.values.push((start, len));
        }
        len
    })
}

fn scan_value(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&c) = text.get(at) {
        match c {
            b'"' if depth == 0 => return at + string_len(&text[at..]),
            b'"' => at += string_len(&text[at..]) - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth <= 1 => return at + depth,
            b'}' | b']' => depth -= 1,
            b',' | ..=b' ' if depth == 0 => return at,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

/// Looks at eight bytes at a time, since most of a payload is strings.
fn string_len(text: &[u8]) -> usize {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let matches = |word: u64, c: u8| {
        let differences = word ^ (ONES * c as u64);
        differences.wrapping_sub(ONES) & !differences & (ONES << 7)
    };
    let mut at = 1;
    loop {
        while let Some(word) = text.get(at..).and_then(|rest| rest.first_chunk()) {
            let word = u64::from_le_bytes(*word);
            let found = matches(word, b'"') | matches(word, b'\\');
            at += found.trailing_zeros() as usize / 8;
            if found != 0 {
                break;
            }
        }
        match text.get(at) {
            None => return text.len(),
            Some(b'"') => return at + 1,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}

/// Takes the quotes and escapes off a string.
fn content(raw: &[u8]) -> Option<Cow<'_, [u8]>> {
    let mut rest = raw.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if !rest.contains(&b'\\') {
        return Some(Cow::Borrowed(rest));
    }
    let mut out = Vec::with_capacity(rest.len());
    while let Some(at) = rest.iter().position(|&c| c == b'\\') {
        out.extend_from_slice(&rest[..at]);
        rest = &rest[at..];
        let mut units = Vec::new();
        while let Some(hex) = rest.strip_prefix(b"\\u") {
            units.push(u16::from_str_radix(std::str::from_utf8(hex.get(..4)?).ok()?, 16).ok()?);
            rest = &hex[4..];
        }
        if units.is_empty() {
            let known = b"\"\\/bfnrt".iter().position(|c| Some(c) == rest.get(1))?;
            out.push(b"\"\\/\x08\x0c\n\r\t"[known]);
            rest = &rest[2..];
        }
        out.extend_from_slice(String::from_utf16_lossy(&units).as_bytes());
    }
    out.extend_from_slice(rest);
    Some(Cow::Owned(out))
}
