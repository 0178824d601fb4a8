//! This export charges, notifies and has itself run again in an hour, in steps.

use hookwell::{object, step, storage, Delivery, Request, Result, Workflow};
use std::time::Duration;

hookwell::export!(handle);

fn handle(delivery: &Delivery) -> Result<String> {
    let params = delivery.payload();
    let Some(url) = params.get("url").as_str() else {
        return Ok(params.get("receipt").text() + &params.get("job").text());
    };
    let post = |path: &str| -> Result<String> {
        let answer = Request::post(&format!("{url}{path}")).send()?;
        if !answer.ok() {
            return Err("the request failed".into());
        }
        Ok(String::from_utf8(answer.body)?)
    };
    let receipt = step("charge", || match storage::set("k", "") {
        Ok(()) => Err("a write inside a step was taken".into()),
        Err(_) => post("/charge"),
    })?;
    post("/flaky")?;
    Workflow::new("./next").params(object! { "receipt" => receipt }).after(Duration::from_secs(3600)).create()?;
    Ok(String::new())
}
