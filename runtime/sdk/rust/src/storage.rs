//! The package's own keys and values. A run's writes are kept only if the run succeeds, and runs that use the
//! same keys behave as if one came after the other.

use crate::{host::Call, object, Result};

/// The value of a key.
pub fn get(key: &str) -> Result<Option<Vec<u8>>> {
    let reply = Call::start("storage.get", object! { "key" => key }, &[]).wait()?;
    Ok((reply.field("found").as_bool() == Some(true)).then_some(reply.body))
}

/// Gives a key a value.
pub fn set(key: &str, value: impl AsRef<[u8]>) -> Result<()> {
    Call::start("storage.set", object! { "key" => key }, value.as_ref()).wait().map(drop)
}

/// Removes a key, and tells whether it was there.
pub fn delete(key: &str) -> Result<bool> {
    let reply = Call::start("storage.delete", object! { "key" => key }, &[]).wait()?;
    Ok(reply.field("found").as_bool() == Some(true))
}

/// Up to `limit` keys, in byte order, that have a prefix and come after a key, and whether there are more.
pub fn list(prefix: &str, after: &str, limit: u32) -> Result<(Vec<String>, bool)> {
    let args = object! { "prefix" => prefix, "after" => after, "limit" => limit };
    let reply = Call::start("storage.list", args, &[]).wait()?;
    let keys = reply.field("keys").elements().map(|key| key.text()).collect();
    Ok((keys, reply.field("more").as_bool() == Some(true)))
}
