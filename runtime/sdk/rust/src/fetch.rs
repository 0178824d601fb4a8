use crate::{host::Call, object, Json, Result, ToJson, Value};

/// An HTTP request to a host that the owner has allowed.
/// Hookwell fills in `{{secret:NAME}}` where the owner has approved it: by default, in headers.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    /// A request with no headers or body.
    pub fn new(method: &str, url: &str) -> Request {
        Request { method: method.into(), url: url.into(), ..Request::default() }
    }

    /// A GET request.
    pub fn get(url: &str) -> Request {
        Request::new("GET", url)
    }

    /// A POST request.
    pub fn post(url: &str) -> Request {
        Request::new("POST", url)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Request {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Request {
        self.body = body.into();
        self
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, value: impl ToJson) -> Request {
        self.header("content-type", "application/json").body(Value::of(&value).as_bytes())
    }

    /// Sends the request and waits for the answer. No status is an error.
    pub fn send(self) -> Result<Response> {
        self.start().wait()
    }

    /// Sends the request and returns at once, so that several can be in flight.
    pub fn start(self) -> Fetch {
        let args = object! { "method" => self.method, "url" => self.url, "headers" => self.headers };
        Fetch(Call::start("fetch", args, &self.body))
    }
}

/// A request in flight. It is cancelled if the run ends first.
#[must_use]
pub struct Fetch(Call);

impl Fetch {
    /// Waits for the answer.
    pub fn wait(self) -> Result<Response> {
        let reply = self.0.wait()?;
        Ok(Response {
            status: reply.field("status").as_i64().unwrap_or(0) as u16,
            url: reply.field("url").text(),
            headers: headers(reply.field("headers")),
            body: reply.body,
        })
    }
}

pub(crate) fn headers(pairs: Json) -> Vec<(String, String)> {
    pairs.elements().map(|pair| (pair.at(0).text(), pair.at(1).text())).collect()
}

/// The whole answer to a [`Request`].
#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    /// The URL after redirects.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn ok(&self) -> bool {
        self.status / 100 == 2
    }

    /// The first value of a header, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The body, to read fields from.
    pub fn json(&self) -> Json<'_> {
        Json::new(&self.body)
    }
}
