//! The reactor contract.

use crate::{Delivery, Reply, Result, Value};
use std::cell::RefCell;
use std::time::{Duration, SystemTime};

mod import {
    #[link(wasm_import_module = "hookwell")]
    extern "C" {
        pub fn read(part: u32, into: *mut u8);
        pub fn result(text: *const u8, len: usize);
        pub fn fail(message: *const u8, len: usize);
        pub fn log(text: *const u8, len: usize);
        pub fn random(into: *mut u8, len: usize);
        pub fn now() -> u64;
        pub fn call(op: *const u8, op_len: usize, args: *const u8, args_len: usize, body: *const u8, len: usize)
            -> u32;
        pub fn wait(nanoseconds: i64, lengths: *mut [usize; 3]) -> u32;
    }

    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    extern "C" {
        pub fn environ_sizes_get(count: *mut usize, bytes: *mut usize) -> u32;
        pub fn environ_get(pointers: *mut *mut u8, text: *mut u8) -> u32;
    }
}

enum Part {
    Head,
    Body,
    Json,
    ReplyError,
    ReplyMeta,
    ReplyBody,
}

fn read(part: Part, len: usize) -> Vec<u8> {
    let mut content = Vec::with_capacity(len);
    if len > 0 {
        // SAFETY: len is the length that the host gave for this part, and the host writes all of it.
        unsafe {
            import::read(part as u32, content.as_mut_ptr());
            content.set_len(len);
        }
    }
    content
}

fn fail(message: &str) {
    unsafe { import::fail(message.as_ptr(), message.len()) }
}

#[no_mangle]
extern "C" fn hookwell_start() -> u32 {
    std::panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
    // The allocator gets its first pages before the snapshot, and not in every run.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(32 << 10)));
    0
}

pub fn run(head: usize, body: usize, json: usize, handler: fn(&Delivery) -> Result<Value>) {
    let delivery =
        Delivery { head: read(Part::Head, head), body: read(Part::Body, body), json: read(Part::Json, json) };
    delivery.payload().watch();
    match handler(&delivery) {
        Ok(value) => unsafe { import::result(value.as_bytes().as_ptr(), value.as_bytes().len()) },
        Err(error) => fail(&error.to_string()),
    }
}

/// Adds text to the run's log.
pub fn log(text: &str) {
    unsafe { import::log(text.as_ptr(), text.len()) }
}

/// Fills a buffer with bytes that are fit for cryptography.
pub fn random(into: &mut [u8]) {
    unsafe { import::random(into.as_mut_ptr(), into.len()) }
}

/// A variable or an exposed secret of the package. `std::env::var` finds none on `wasm32-unknown-unknown`.
pub fn var(name: &str) -> Option<String> {
    let (mut count, mut bytes) = (0, 0);
    unsafe { import::environ_sizes_get(&mut count, &mut bytes) };
    let (mut pointers, mut text) = (vec![std::ptr::null_mut(); count], vec![0; bytes]);
    // SAFETY: both buffers have the sizes that the host gave.
    unsafe { import::environ_get(pointers.as_mut_ptr(), text.as_mut_ptr()) };
    let value = text.split(|&byte| byte == 0).find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(String::from_utf8_lossy(value).into())
}

/// The time of day. `SystemTime::now` panics on `wasm32-unknown-unknown`.
pub fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(unsafe { import::now() })
}

/// Waits, while fetches that have been started go on.
pub fn sleep(duration: Duration) {
    let end = now() + duration;
    while let Ok(left) = end.duration_since(now()) {
        if !receive(left.as_nanos().try_into().unwrap_or(i64::MAX)) {
            return;
        }
    }
}

thread_local! {
    /// Replies that came while the guest waited for something else.
    static ARRIVED: RefCell<Vec<(u32, Result<Reply>)>> = const { RefCell::new(Vec::new()) };
}

fn receive(nanoseconds: i64) -> bool {
    let mut lengths = [0; 3];
    let id = unsafe { import::wait(nanoseconds, &mut lengths) };
    if id != 0 {
        let reply = match lengths {
            [0, meta, body] => Ok(Reply { meta: read(Part::ReplyMeta, meta), body: read(Part::ReplyBody, body) }),
            [error, ..] => Err(String::from_utf8_lossy(&read(Part::ReplyError, error)).into()),
        };
        ARRIVED.with_borrow_mut(|arrived| arrived.push((id, reply)));
    }
    id != 0
}

pub(crate) struct Call(u32);

impl Call {
    pub(crate) fn start(op: &str, args: Value, body: &[u8]) -> Call {
        let args = crate::step::with_steps(args);
        let args = args.as_bytes();
        Call(unsafe { import::call(op.as_ptr(), op.len(), args.as_ptr(), args.len(), body.as_ptr(), body.len()) })
    }

    pub(crate) fn wait(self) -> Result<Reply> {
        loop {
            if let Some(at) = ARRIVED.with_borrow(|arrived| arrived.iter().position(|(id, _)| *id == self.0)) {
                return ARRIVED.with_borrow_mut(|arrived| arrived.swap_remove(at).1);
            }
            receive(-1);
        }
    }
}
