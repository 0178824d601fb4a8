use crate::Json;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// JSON text that has been written: see [`object!`](crate::object).
#[derive(Clone, Debug, PartialEq)]
pub struct Value(Vec<u8>);

impl Value {
    /// Writes a value as JSON.
    pub fn of(value: &(impl ToJson + ?Sized)) -> Value {
        let mut out = Vec::with_capacity(128);
        value.write_json(&mut out);
        Value(out)
    }

    /// Writes an object.
    pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, &'a dyn ToJson)>) -> Value {
        let mut out = Vec::with_capacity(128);
        write_list(&mut out, *b"{}", members, |out, (name, value)| {
            name.write_json(out);
            out.push(b':');
            value.write_json(out);
        });
        Value(out)
    }

    /// Takes text that is JSON already, such as another library's.
    pub fn from_text(text: impl Into<Vec<u8>>) -> Value {
        Value(text.into())
    }

    /// The text.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The text, to read fields from.
    pub fn json(&self) -> Json<'_> {
        Json::new(&self.0)
    }
}

/// Writes a JSON object: `object! { "name" => value, … }`, where each value is [`ToJson`].
#[macro_export]
macro_rules! object {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::Value::object([$(($name, &$value as &dyn $crate::ToJson)),*])
    };
}

/// What can be a result, or a part of one.
pub trait ToJson {
    /// Appends one JSON value.
    fn write_json(&self, out: &mut Vec<u8>);
}

fn write_list<T>(out: &mut Vec<u8>, ends: [u8; 2], items: impl IntoIterator<Item = T>, write: fn(&mut Vec<u8>, T)) {
    out.push(ends[0]);
    for (i, item) in items.into_iter().enumerate() {
        if i > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(ends[1]);
}

macro_rules! to_json {
    ($([$($generics:tt)*] $type:ty),+ => |$value:ident, $out:ident| $body:expr) => {$(
        impl<$($generics)*> ToJson for $type {
            fn write_json(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $body
            }
        }
    )+};
}

to_json!([] () => |_unit, out| out.extend_from_slice(b"null"));
to_json!([] Value => |value, out| out.extend_from_slice(&value.0));
to_json!([T: ToJson + ?Sized] &T => |value, out| (**value).write_json(out));
to_json!([] bool, [] i8, [] i16, [] i32, [] i64, [] isize, [] u8, [] u16, [] u32, [] u64, [] usize
    => |value, out| out.extend_from_slice(value.to_string().as_bytes()));
to_json!([] f32, [] f64 => |number, out| {
    number.is_finite().then(|| Value::from_text(number.to_string())).write_json(out)
});
to_json!([T: ToJson] Option<T> => |option, out| match option {
    Some(value) => value.write_json(out),
    None => ().write_json(out),
});
to_json!([] Json<'_> => |json, out| out.extend_from_slice(if json.exists() { json.raw() } else { b"null" }));
to_json!([T: ToJson] [T], [T: ToJson] Vec<T>, [T: ToJson, const N: usize] [T; N]
    => |items, out| write_list(out, *b"[]", items, |out, item| item.write_json(out)));
to_json!([A: ToJson, B: ToJson] (A, B) => |pair, out| [&pair.0 as &dyn ToJson, &pair.1].write_json(out));
to_json!([K: AsRef<str>, V: ToJson] BTreeMap<K, V> => |map, out| {
    Value::object(map.iter().map(|(name, value)| (name.as_ref(), value as &dyn ToJson))).write_json(out)
});
to_json!([] str, [] String, [] Cow<'_, str> => |text, out| {
    out.push(b'"');
    for c in text.bytes() {
        match c {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', c]),
            ..b' ' => out.extend_from_slice(format!("\\u{c:04x}").as_bytes()),
            _ => out.push(c),
        }
    }
    out.push(b'"');
});
