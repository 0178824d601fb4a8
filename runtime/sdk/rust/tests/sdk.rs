use hookwell::{fake, object, storage, Json, Request, Response, Value};

const SAMPLE: &str = r#" { "skip": ["}", {"a": "\\"}, "long enough to span words \" ]"], "n" : 8202522731445525542,
    "\u0065scaped": "a\n\u00e9\ud83d\ude00\/", "list": [ true , null, -1.5e1 ], "empty": {} } "#;

#[test]
fn reads_fields() {
    let json = Json::new(SAMPLE.as_bytes());
    assert_eq!(json.get("n").as_i64(), Some(8202522731445525542));
    assert_eq!(json.get("escaped").text(), "a\né😀/");
    assert_eq!(json.get("skip").at(1).get("a").text(), "\\");
    assert_eq!(json.get("list").at(0).as_bool(), Some(true));
    assert_eq!(json.get("list").at(2).as_f64(), Some(-15.0));
    assert_eq!(json.get("list").elements().count(), 3);
    assert_eq!(json.members().map(|(name, _)| name).collect::<Vec<_>>(), ["skip", "n", "escaped", "list", "empty"]);
    assert!(!json.get("a").exists() && !json.get("empty").get("a").exists() && !json.get("n").at(0).exists());
}

#[test]
fn damaged_text_never_panics() {
    for at in 0..SAMPLE.len() {
        for damage in b"\"\\{}[],: \xff" {
            let mut text = SAMPLE.as_bytes().to_vec();
            text[at] = *damage;
            for json in [Json::new(&text), Json::new(&text[..=at])] {
                assert!(json.members().all(|(_, value)| value.text().len() + value.elements().count() < text.len()));
                assert!(json.get("escaped").raw().len() < text.len());
            }
        }
    }
}

#[test]
fn writes_values() {
    let value = object! { "a\"" => "\\\n", "b" => [Some(1.5), None, Some(f64::NAN)], "c" => Json::new(b"[1] ,") };
    assert_eq!(value, Value::from_text(r#"{"a\"":"\\\u000a","b":[1.5,null,null],"c":[1]}"#));
}

#[test]
fn fakes_the_host() -> hookwell::Result<()> {
    assert_eq!(fake::delivery("{}", &[("X-Event", "push")]).header("x-event").as_deref(), Some("push"));
    for key in ["a/1", "a/2", "a/3", "b"] {
        storage::set(key, key)?;
    }
    assert_eq!(storage::list("a/", "a/1", 1)?, (vec!["a/2".to_string()], true));
    assert_eq!(storage::get("b")?, Some(b"b".to_vec()));
    assert!(storage::delete("b")? && storage::get("b")?.is_none());

    assert!(Request::get("https://example.com/").send().is_err());
    fake::on_fetch(|sent| Ok(Response { status: 201, headers: sent.headers, body: sent.body, url: sent.url }));
    let response = Request::post("https://example.com/").json(object! { "n" => 1 }).send()?;
    assert!(response.ok());
    assert_eq!(response.header("Content-Type"), Some("application/json"));
    assert_eq!(response.json().get("n").as_i64(), Some(1));
    Ok(())
}

#[test]
fn fakes_steps_and_follow_up_runs() -> hookwell::Result<()> {
    assert!(hookwell::step("write", || storage::set("a", "1").map(|()| 0)).is_err());
    assert_eq!(hookwell::step("count", || Ok(1))?, Value::from_text("1"));
    assert_eq!(hookwell::step("count", || Ok(2))?, Value::from_text("1"));

    hookwell::Workflow::new("./slow").params(object! { "n" => 1 }).idempotency_key("k").create()?;
    let asked = &fake::workflows()[0];
    assert_eq!((asked.export_name.as_str(), asked.idempotency_key.as_deref(), asked.run_at), ("./slow", Some("k"), None));
    assert_eq!(asked.params.json().get("n").as_i64(), Some(1));
    Ok(())
}
