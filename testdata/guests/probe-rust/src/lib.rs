//! This guest does what its params say, as the Go probe does.

use hookwell::{storage, Delivery, Request, Result, Value};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

hookwell::export!(probe);

static RUNS: AtomicU32 = AtomicU32::new(0);

fn probe(delivery: &Delivery) -> Result<Value> {
    let params = delivery.payload();
    let (text, n) = (params.get("text").text(), params.get("n").as_i64().unwrap_or(0));
    Ok(match params.get("do").text().as_str() {
        "remember" => {
            let kept = std::hint::black_box(vec![1u8; (n as usize) << 20]);
            hookwell::object! { "kept" => kept.len() >> 20, "runs" => RUNS.fetch_add(1, Ordering::Relaxed) + 1 }
        }
        "random" => {
            let mut bytes = [0; 8];
            hookwell::random(&mut bytes);
            Value::of(&[format!("{:x}", u64::from_le_bytes(bytes))])
        }
        "echo" => {
            hookwell::log!("logged: {text}");
            hookwell::object! { "event" => delivery.header("X-GitHub-Event"), "text" => text }
        }
        "mode" => Value::of(&hookwell::var("MODE").unwrap_or_default()),
        "error" => return Err(text.into()),
        "panic" => panic!("{text}"),
        "sleep" => {
            let before = hookwell::now();
            hookwell::sleep(Duration::from_millis(n as u64));
            Value::of(&(hookwell::now().duration_since(before)?.as_millis() as u64))
        }
        "fetch" => {
            let fetches: Vec<_> = params.get("urls").elements().map(|url| Request::get(&url.text()).start()).collect();
            let mut bodies = Vec::new();
            for fetch in fetches {
                bodies.push(String::from_utf8(fetch.wait()?.body)?);
            }
            Value::of(&bodies)
        }
        "count" => {
            let count = hookwell::Json::new(&storage::get(&text)?.unwrap_or_default()).as_i64().unwrap_or(0) + 1;
            storage::set(&text, count.to_string())?;
            Value::of(&count)
        }
        _ => Value::of(&()),
    })
}

/// Computes without the host, so that it can be compared with and without metering.
#[no_mangle]
extern "C" fn work() -> u64 {
    let mut state = 1u64;
    let mut numbers: Vec<u64> = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        state >> 20
    })
    .take(200_000)
    .collect();
    let roots: BTreeMap<_, _> = numbers.iter().take(20_000).map(|&n| (n.to_string(), (n as f64).sqrt())).collect();
    numbers.sort();
    let text = Value::of(&(numbers, roots));
    let members = text.json().at(1).members().map(|(name, root)| name.len() as u64 + root.as_f64().unwrap() as u64);
    members.chain(text.as_bytes().iter().map(|&c| c as u64)).fold(0, |sum, n| sum.wrapping_mul(31).wrapping_add(n))
}
