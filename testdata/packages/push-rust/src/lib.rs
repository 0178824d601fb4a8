//! This export reads three fields of a GitHub push, with the Rust SDK.

use hookwell::{object, Delivery, Result, Value};

hookwell::export!(summarise);

fn summarise(delivery: &Delivery) -> Result<Value> {
    let push = delivery.payload();
    Ok(object! {
        "ref" => push.get("ref"),
        "repository" => push.get("repository").get("full_name"),
        "commit" => push.get("head_commit").get("id"),
    })
}
