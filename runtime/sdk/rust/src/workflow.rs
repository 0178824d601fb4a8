use crate::{host::Call, object, Result, ToJson, Value};
use std::time::{Duration, SystemTime};

/// A follow-up run of one of the package's exports.
#[derive(Clone, Debug)]
#[must_use]
pub struct Workflow {
    pub export_name: String,
    pub params: Value,
    pub run_at: Option<SystemTime>,
    pub idempotency_key: Option<String>,
}

impl Workflow {
    /// A run, now and with empty params, of a key of `exports` in package.json.
    pub fn new(export_name: &str) -> Workflow {
        Workflow { export_name: export_name.into(), params: Value::from_text("{}"), run_at: None, idempotency_key: None }
    }

    /// Sets the export's payload, a JSON object.
    pub fn params(self, params: impl ToJson) -> Workflow {
        Workflow { params: Value::of(&params), ..self }
    }

    /// Sets when it runs, up to a year ahead.
    pub fn run_at(self, time: SystemTime) -> Workflow {
        Workflow { run_at: Some(time), ..self }
    }

    /// Has it run after a wait.
    pub fn after(self, delay: Duration) -> Workflow {
        self.run_at(crate::now() + delay)
    }

    /// Has it create nothing if the export has had a run with this key.
    pub fn idempotency_key(self, key: &str) -> Workflow {
        Workflow { idempotency_key: Some(key.into()), ..self }
    }

    /// Asks for the run. It is created when this run succeeds, and not if it fails.
    pub fn create(self) -> Result<()> {
        let millis = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let args = object! {
            "exportName" => self.export_name, "runAt" => self.run_at.map(millis), "idempotencyKey" => self.idempotency_key,
        };
        Call::start("workflows.create", args, self.params.as_bytes()).wait().map(drop)
    }
}
