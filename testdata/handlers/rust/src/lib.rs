//! The benchmark's jobs in Rust. The variable JOB chooses one.

use hookwell::{object, storage, Delivery, Json, Request, Result, Value};

hookwell::export!(handle);

fn handle(delivery: &Delivery) -> Result<Value> {
    let event = delivery.payload();
    match hookwell::var("JOB").as_deref() {
        Some("fields") => fields(event),
        Some("validate") => validate(event),
        Some("counter") => counter(event),
        Some("relay") => relay(event),
        Some("mentions") => mentions(event),
        Some("stripe") => stripe(event),
        Some("octokit") => octokit(event),
        Some("template") => template(event),
        Some("index") => index(event, &delivery.webhook().get("deliveryId").text()),
        other => Err(format!("there is no job {other:?}").into()),
    }
}

fn post(path: &str) -> Request {
    Request::post(&(hookwell::var("API_URL").unwrap_or_default() + path))
}

/// Sends a request, and returns the id in its answer.
fn id_from(request: Request) -> Result<Value> {
    let answer = request.send()?;
    if !answer.ok() {
        return Err(format!("the service answered {}", answer.status).into());
    }
    Ok(Value::of(&answer.json().get("id")))
}

fn number(value: Json) -> i64 {
    value.as_i64().unwrap_or(0)
}

fn fields(push: Json) -> Result<Value> {
    Ok(object! {
        "ref" => push.get("ref"),
        "repository" => push.get("repository").get("full_name"),
        "commit" => push.get("head_commit").get("id"),
    })
}

fn is_person(person: Json) -> bool {
    !person.get("name").text().is_empty() && person.get("email").text().split_once('@').is_some_and(|(_, host)| host.contains('.'))
}

/// Checks a commit, and counts its files.
fn files_of(commit: Json) -> Result<i64> {
    let id = commit.get("id").text();
    let proper = id.len() == 40
        && id.bytes().all(|digit| digit.is_ascii_hexdigit())
        && commit.get("message").as_str().is_some()
        && commit.get("timestamp").text().contains('T')
        && commit.get("url").text().starts_with("https://")
        && is_person(commit.get("author"));
    if !proper {
        return Err("a commit is not valid".into());
    }
    Ok(["added", "removed", "modified"].iter().map(|list| commit.get(list).elements().count() as i64).sum())
}

fn validate(push: Json) -> Result<Value> {
    let repository = push.get("repository");
    let proper = push.get("ref").text().starts_with("refs/")
        && push.get("forced").as_bool().is_some()
        && number(repository.get("id")) > 0
        && repository.get("private").as_bool().is_some()
        && repository.get("html_url").text().starts_with("https://")
        && is_person(push.get("pusher"));
    if !proper {
        return Err("this is no push".into());
    }
    files_of(push.get("head_commit"))?;
    let files = push.get("commits").elements().map(files_of).sum::<Result<i64>>()?;
    Ok(object! { "repository" => repository.get("full_name"), "files" => files })
}

fn counter(push: Json) -> Result<Value> {
    let key = format!("pushes:{}", push.get("repository").get("full_name").text());
    let pushes = number(Json::new(&storage::get(&key)?.unwrap_or_default())) + 1;
    storage::set(&key, pushes.to_string())?;
    Ok(object! { "pushes" => pushes })
}

fn relay(event: Json) -> Result<Value> {
    Ok(object! { "relayed" => id_from(post("/events").json(object! { "source" => "github", "event" => event }))? })
}

fn mentions(callback: Json) -> Result<Value> {
    let text = callback.get("event").get("text").text();
    let (mut users, mut plain, mut rest) = (Vec::new(), String::new(), text.as_str());
    while let Some((before, (inside, after))) = rest.split_once('<').and_then(|(before, open)| Some((before, open.split_once('>')?))) {
        plain += before;
        if let Some(user) = inside.strip_prefix('@') {
            users.push(user);
            plain += "someone";
        } else {
            plain += inside.split_once('|').map_or(inside, |(_, label)| label);
        }
        rest = after;
    }
    let plain = (plain + rest).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let is_ticket = |word: &&str| {
        word.split_once('-').is_some_and(|(project, n)| project.bytes().all(|c| c.is_ascii_uppercase()) && n.parse::<u32>().is_ok())
    };
    let mut tickets: Vec<&str> = plain.split_whitespace().filter(is_ticket).collect();
    tickets.sort();
    tickets.dedup();
    let lower = plain.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words[..words.len().min(6)].join("-");
    Ok(object! { "users" => users, "tickets" => tickets, "slug" => slug, "words" => words.len() as i64 })
}

fn stripe(event: Json) -> Result<Value> {
    if event.get("type").text() != "invoice.paid" {
        return Ok(object! { "ignored" => event.get("type") });
    }
    let invoice = event.get("data").get("object");
    let seats: i64 = invoice.get("lines").get("data").elements().map(|line| number(line.get("quantity"))).sum();
    let update = post(&format!("/v1/customers/{}", invoice.get("customer").text()))
        .header("authorization", "Bearer sk_test_example")
        .header("content-type", "application/x-www-form-urlencoded")
        .body(format!("metadata[last_invoice]={}&metadata[seats]={seats}", invoice.get("number").text()));
    Ok(object! { "customer" => id_from(update)?, "seats" => seats })
}

fn octokit(event: Json) -> Result<Value> {
    let pull = event.get("pull_request");
    let text = format!(
        "Thanks, @{}. This changes {} lines in {} files.",
        pull.get("user").get("login").text(),
        number(pull.get("additions")) + number(pull.get("deletions")),
        number(pull.get("changed_files")),
    );
    let path = format!("/repos/{}/issues/{}/comments", event.get("repository").get("full_name").text(), number(pull.get("number")));
    Ok(object! { "comment" => id_from(post(&path).header("authorization", "token example").json(object! { "body" => text }))? })
}

fn escaped(value: Json) -> String {
    value.text().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn template(order: Json) -> Result<Value> {
    let mut html = format!(
        "<h1>Order {}</h1>\n<p>Dear {}, it will reach {} in three working days.</p>\n<table>\n",
        escaped(order.get("name")),
        escaped(order.get("customer").get("first_name")),
        escaped(order.get("shipping_address").get("city")),
    );
    for item in order.get("line_items").elements() {
        let (quantity, title, variant) = (number(item.get("quantity")), escaped(item.get("title")), escaped(item.get("variant_title")));
        let sum = item.get("price").text().parse::<f64>()? * quantity as f64;
        html += &format!("<tr><td>{quantity} × {title} ({variant})</td><td>{sum:.2}</td></tr>\n");
    }
    let (note, total, currency) = (escaped(order.get("note")), escaped(order.get("total_price")), escaped(order.get("currency")));
    html += &format!("</table>\n<p>Your note: {note}</p>\n<p>Total: {total} {currency}</p>");
    Ok(object! { "to" => order.get("email"), "html" => html })
}

fn index(order: Json, delivery: &str) -> Result<Value> {
    let key = format!("order:{delivery}");
    if storage::get(&key)?.is_some() {
        return Ok(object! { "known" => true });
    }
    let skus: Vec<Json> = order.get("line_items").elements().map(|item| item.get("sku")).collect();
    let summary = object! { "name" => order.get("name"), "email" => order.get("email"), "total" => order.get("total_price"), "skus" => skus };
    storage::set(&key, summary.as_bytes())?;
    Ok(object! { "stored" => skus.len() as i64 })
}
