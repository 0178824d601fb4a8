//! Write Hookwell exports in Rust. An export is a `cdylib` for `wasm32-unknown-unknown` with one handler:
//!
//! ```
//! use hookwell::{object, Delivery, Result, Value};
//!
//! hookwell::export!(handle);
//!
//! fn handle(delivery: &Delivery) -> Result<Value> {
//!     Ok(object! { "repository" => delivery.payload().get("repository").get("full_name") })
//! }
//! ```
//!
//! Every run begins from the same state, so nothing that a run changes outlives it but for its [`storage`].
//! On other targets the host is a [`fake`], for `cargo test`.

mod fetch;
mod json;
mod request;
mod step;
pub mod storage;
mod value;
mod workflow;

#[cfg(not(target_arch = "wasm32"))]
pub mod fake;
#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod guest;

#[cfg(not(target_arch = "wasm32"))]
use fake as host;
#[cfg(target_arch = "wasm32")]
use guest as host;

pub use fetch::{Fetch, Request, Response};
pub use host::{log, now, random, sleep, var};
pub use json::Json;
pub use request::File;
pub use step::step;
pub use value::{ToJson, Value};
pub use workflow::Workflow;

/// Any error. One that the handler returns fails the run, and undoes its writes to storage.
pub type Error = Box<dyn std::error::Error>;

/// What a handler or a host call returns.
pub type Result<T> = std::result::Result<T, Error>;

/// What a handler is called for.
pub struct Delivery {
    head: Vec<u8>,
    body: Vec<u8>,
    json: Vec<u8>,
}

impl Delivery {
    /// The request body as it arrived or, in params mode, the params object.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// The JSON of the request or, in params mode, the params object.
    pub fn payload(&self) -> Json<'_> {
        Json::new(if self.json.is_empty() { &self.body } else { &self.json })
    }

    /// The webhook: `name`, `deliveryId`, `attempt` and so on.
    pub fn webhook(&self) -> Json<'_> {
        Json::new(&self.head).get("webhook")
    }

    /// The request but for its body: `method`, `headers`, `query`, `form` and so on.
    pub fn request(&self) -> Json<'_> {
        Json::new(&self.head).get("request")
    }

    /// A request header, if it is one that exports are given.
    pub fn header(&self, name: &str) -> Option<std::borrow::Cow<'_, str>> {
        self.request().get("headers").get(&name.to_ascii_lowercase()).as_str()
    }
}

/// The answer to a host call.
#[derive(Default)]
struct Reply {
    meta: Vec<u8>,
    body: Vec<u8>,
}

impl Reply {
    fn field(&self, name: &str) -> Json<'_> {
        Json::new(&self.meta).get(name)
    }
}

/// Makes a `fn(&Delivery) -> Result<impl ToJson>` the export.
#[macro_export]
macro_rules! export {
    ($handler:path) => {
        #[cfg(target_arch = "wasm32")]
        #[unsafe(no_mangle)]
        pub extern "C" fn hookwell_run(head: usize, body: usize, json: usize, _flags: u32) {
            $crate::guest::run(head, body, json, |delivery| Ok($crate::Value::of(&$handler(delivery)?)))
        }

        #[cfg(not(target_arch = "wasm32"))]
        const _: fn(&$crate::Delivery) -> bool = |delivery| $handler(delivery).is_ok();
    };
}

/// Writes a line to the run's log. `println!` goes nowhere on `wasm32-unknown-unknown`.
#[macro_export]
macro_rules! log {
    ($($format:tt)*) => {
        $crate::log(&(format!($($format)*) + "\n"))
    };
}
