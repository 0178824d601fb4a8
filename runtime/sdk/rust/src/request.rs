//! The parts of a request that can repeat: a query's and a form's fields, and uploads.

use crate::{Delivery, Json};

/// An upload in a multipart form.
#[derive(Debug, PartialEq)]
pub struct File {
    /// The name of the form's field.
    pub field: String,
    /// The file's name, as the sender gave it.
    pub name: String,
    pub content_type: String,
    pub bytes: Vec<u8>,
}

impl Delivery {
    /// Every value of a field of the URL's query, in order.
    pub fn query_all(&self, name: &str) -> Vec<String> {
        self.request().get("queryAll").get(name).elements().map(Json::text).collect()
    }

    /// Every value of a form's field, in order.
    pub fn form_all(&self, name: &str) -> Vec<String> {
        self.request().get("formAll").get(name).elements().map(Json::text).collect()
    }

    /// The uploads of a multipart form. Each is decoded when it is reached.
    pub fn files(&self) -> impl Iterator<Item = File> + '_ {
        self.request().get("files").elements().map(|file| File {
            field: file.get("field").text(),
            name: file.get("name").text(),
            content_type: file.get("type").text(),
            bytes: from_base64(file.get("bytesBase64").raw()),
        })
    }
}

/// Decodes the host's base64, and skips the quotes and padding around it.
fn from_base64(text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3);
    let (mut pending, mut bits) = (0u32, 0);
    for &character in text {
        let digit = match character {
            b'A'..=b'Z' => character - b'A',
            b'a'..=b'z' => character - b'a' + 26,
            b'0'..=b'9' => character - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            _ => continue,
        };
        (pending, bits) = (pending << 6 | u32::from(digit), bits + 6);
        if bits >= 8 {
            bits -= 8;
            bytes.push((pending >> bits) as u8);
        }
    }
    bytes
}

#[test]
fn reads_repeated_fields_and_files() {
    let head = br#"{"request":{"queryAll":{"q":["1","2"]},"formAll":{"a":["x"]},
        "files":[{"field":"f","name":"x.bin","type":"a/b","bytesBase64":"/+9aAA=="}]}}"#;
    let delivery = Delivery { head: head.to_vec(), body: Vec::new(), json: Vec::new() };
    assert_eq!(delivery.query_all("q"), ["1", "2"]);
    assert_eq!(delivery.form_all("a"), ["x"]);
    let bytes = vec![0xff, 0xef, 0x5a, 0];
    let file = File { field: "f".into(), name: "x.bin".into(), content_type: "a/b".into(), bytes };
    assert_eq!(delivery.files().collect::<Vec<_>>(), [file]);
}
