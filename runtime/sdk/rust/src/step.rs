use crate::{host::Call, object, Result, ToJson, Value};
use std::cell::RefCell;

thread_local! {
    /// The names of the steps that are running, outermost first.
    static ENCLOSING: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Calls `work`, unless an earlier attempt at this delivery has finished a step of that name, and returns its result.
///
/// The result is kept as soon as `work` returns it, and an error keeps nothing. Requests inside a finished step do not
/// stand in the way of a retry. Writes to storage and [`Workflow::create`](crate::Workflow::create) are refused inside one.
pub fn step<T: ToJson>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<Value> {
    let kept = Call::start("step.begin", object! { "name" => name }, &[]).wait()?;
    if kept.field("found").as_bool() == Some(true) {
        return Ok(Value::from_text(kept.body));
    }
    ENCLOSING.with_borrow_mut(|names| names.push(name.into()));
    let result = work();
    ENCLOSING.with_borrow_mut(Vec::pop);
    let value = Value::of(&result?);
    Call::start("step.end", object! { "name" => name }, value.as_bytes()).wait()?;
    Ok(value)
}

/// Adds the steps that are running to a host call's arguments, an object that is not empty.
pub(crate) fn with_steps(args: Value) -> Value {
    ENCLOSING.with_borrow(|names| {
        if names.is_empty() {
            return args;
        }
        let members = &args.as_bytes()[..args.as_bytes().len() - 1];
        Value::from_text([members, b",\"steps\":", Value::of(names).as_bytes(), b"}"].concat())
    })
}
