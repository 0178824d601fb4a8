//! Stands in for Hookwell under `cargo test`. Each test has empty storage of its own, and at first no fetch.

use crate::{object, Delivery, Json, Reply, Request, Response, Result, Value, Workflow};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

type Answer = Box<dyn FnMut(Request) -> Result<Response>>;

thread_local! {
    static STORAGE: RefCell<BTreeMap<String, Vec<u8>>> = RefCell::default();
    static STEPS: RefCell<BTreeMap<String, Vec<u8>>> = RefCell::default();
    static WORKFLOWS: RefCell<Vec<Workflow>> = RefCell::default();
    static FETCH: RefCell<Answer> = RefCell::new(Box::new(|_| Err("fetch is not allowed: call fake::on_fetch".into())));
}

/// Makes a delivery of a request.
pub fn delivery(body: impl Into<Vec<u8>>, headers: &[(&str, &str)]) -> Delivery {
    let headers: BTreeMap<_, _> = headers.iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect();
    let head = object! {
        "webhook" => object! { "name" => "test", "attempt" => 1 },
        "request" => object! { "method" => "POST", "headers" => headers },
    };
    Delivery { head: head.as_bytes().to_vec(), body: body.into(), json: Vec::new() }
}

/// Sets what answers this test's fetches.
pub fn on_fetch(answer: impl FnMut(Request) -> Result<Response> + 'static) {
    FETCH.set(Box::new(answer));
}

/// The follow-up runs that this test has asked for. None is run.
pub fn workflows() -> Vec<Workflow> {
    WORKFLOWS.with_borrow(Vec::clone)
}

/// Adds text to the run's log.
pub fn log(text: &str) {
    eprint!("{text}");
}

/// Fills a buffer with random bytes. In a run they are fit for cryptography.
pub fn random(into: &mut [u8]) {
    into.fill_with(|| RandomState::new().hash_one(0) as u8);
}

/// A variable of the test's own environment.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// The time of day.
pub fn now() -> SystemTime {
    SystemTime::now()
}

/// Waits.
pub fn sleep(duration: Duration) {
    std::thread::sleep(duration);
}

pub(crate) struct Call(Result<Reply>);

impl Call {
    pub(crate) fn start(op: &str, args: Value, body: &[u8]) -> Call {
        let args = crate::step::with_steps(args);
        let answer = match op {
            "fetch" => fetch(args.json(), body),
            "storage.set" | "storage.delete" | "workflows.create" if args.json().get("steps").exists() => {
                Err(format!("{op}: not allowed inside a step").into())
            }
            "step.begin" | "step.end" => Ok(STEPS.with_borrow_mut(|steps| step(steps, op, args.json(), body))),
            "workflows.create" => Ok(create_workflow(args.json(), body)),
            _ => Ok(STORAGE.with_borrow_mut(|storage| store(storage, op, args.json(), body))),
        };
        Call(answer.map(|(meta, body)| Reply { meta: meta.as_bytes().to_vec(), body }))
    }

    pub(crate) fn wait(self) -> Result<Reply> {
        self.0
    }
}

fn fetch(args: Json, body: &[u8]) -> Result<(Value, Vec<u8>)> {
    let mut request = Request::new(&args.get("method").text(), &args.get("url").text()).body(body);
    request.headers = crate::fetch::headers(args.get("headers"));
    let response = FETCH.with_borrow_mut(|answer| answer(request))?;
    Ok((object! { "status" => response.status, "url" => response.url, "headers" => response.headers }, response.body))
}

fn store(storage: &mut BTreeMap<String, Vec<u8>>, op: &str, args: Json, body: &[u8]) -> (Value, Vec<u8>) {
    let key = args.get("key").text();
    let value = match op {
        "storage.get" => storage.get(&key).cloned(),
        "storage.set" => storage.insert(key, body.to_vec()),
        "storage.delete" => storage.remove(&key),
        _ => {
            let (prefix, after) = (args.get("prefix").text(), args.get("after").text());
            let limit = args.get("limit").as_i64().filter(|&limit| limit > 0).map_or(usize::MAX, |n| n as usize);
            let mut found = storage.keys().filter(|key| key.starts_with(&prefix) && **key > after);
            let keys: Vec<_> = found.by_ref().take(limit).collect();
            return (object! { "keys" => keys, "more" => found.next().is_some() }, Vec::new());
        }
    };
    (object! { "found" => value.is_some() }, value.unwrap_or_default())
}

/// A test's steps stay finished, so a second call of the handler is a second attempt.
fn step(steps: &mut BTreeMap<String, Vec<u8>>, op: &str, args: Json, body: &[u8]) -> (Value, Vec<u8>) {
    let name = args.get("name").text();
    if op == "step.end" {
        steps.insert(name.clone(), body.to_vec());
    }
    (object! { "found" => steps.contains_key(&name) }, steps.get(&name).cloned().unwrap_or_default())
}

fn create_workflow(args: Json, body: &[u8]) -> (Value, Vec<u8>) {
    let workflow = Workflow {
        export_name: args.get("exportName").text(),
        params: Value::from_text(body),
        run_at: args.get("runAt").as_i64().map(|millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis as u64)),
        idempotency_key: args.get("idempotencyKey").as_str().map(Into::into),
    };
    WORKFLOWS.with_borrow_mut(|all| all.push(workflow));
    (object! { "ok" => true }, Vec::new())
}
