package manifest

import (
	"regexp"

	"github.com/hookwell/hookwell/domain/sender"
)

// A rule is the form of one JSON value. The validator walks these, and the JSON Schema is printed from them.
type rule struct {
	key      string // in the object that holds it
	about    string
	kind     string // a JSON Schema type; "" for a value that is checked elsewhere
	required bool
	fallback any // the default, for the schema

	min, max int // of an integer, or of an array's items; max is also the most characters of a string
	choices  []string
	numbers  []int
	pattern  *regexp.Regexp
	form     string // the pattern in words
	isSecret bool   // the string names a secret, and so may be one by mistake

	item   *rule
	fields []rule
	open   bool  // unknown keys are ignored
	values *rule // of an object whose keys are free; max is then the most that it may have
}

const (
	kindString  = "string"
	kindInteger = "integer"
	kindBoolean = "boolean"
	kindArray   = "array"
	kindObject  = "object"
	// kindCondition is a string, a list of strings, true or false.
	kindCondition = "condition"
	// kindValues is a string, a number, true or false, or a list of these.
	kindValues = "values"

	defaultRateLimit      = 60
	defaultKeepFailedDays = 30
	maxText               = 256
	maxDescription        = 4096
)

func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^" + pattern + "$") }

func text(key, about string, most int, pattern, form string) rule {
	return rule{key: key, about: about, kind: kindString, max: most, pattern: whole(pattern), form: form}
}

func choice(key, about string, fallback any, choices ...string) rule {
	return rule{key: key, about: about, kind: kindString, max: maxText, fallback: fallback, choices: choices}
}

func integer(key, about string, fallback any, least, most int) rule {
	return rule{key: key, about: about, kind: kindInteger, fallback: fallback, min: least, max: most}
}

func required(r rule) rule {
	r.required = true
	return r
}

func slug(key, about string) rule {
	return text(key, about, 128, `[a-z0-9]+(-[a-z0-9]+)*`,
		`lower-case letters and digits in groups joined by "-", such as "message-created"`)
}

func headerName(key, about string) rule {
	return text(key, about, maxText, sender.HeaderPattern, `a header's name, such as "x-signature"`)
}

func pointer(key, about string) rule {
	return text(key, about, maxText, sender.PointerPattern, `a JSON Pointer, such as "/event/id"`)
}

func prefix(key, about string) rule {
	return text(key, about, maxText, `[ -~]*`, "printable ASCII")
}

func line(key, about string) rule {
	return text(key, about, maxText, `[^\x00-\x1f\x7f-\x9f]+`, "one line of text")
}

func successStatus(key, about string) rule {
	return rule{key: key, about: about, kind: kindInteger, min: 200, max: 204, numbers: []int{200, 201, 202, 204}}
}

// conditionForms are the forms of a kindCondition.
func conditionForms() (one, list, flag *rule) {
	one = &rule{kind: kindString, max: maxText}
	return one, &rule{kind: kindArray, min: 1, max: 16, item: one}, &rule{kind: kindBoolean}
}

func nameOfSecret(key, about string) rule {
	return rule{key: key, about: about, kind: kindString, max: maxText, pattern: secretName, isSecret: true}
}

func description(about string) rule {
	return rule{key: "description", about: about, kind: kindString, max: maxDescription}
}

func idRule() rule {
	return text("id", "The package's segment of its URLs. The default is the name without its scope.", 214,
		`[a-z0-9][a-z0-9._-]*`, `lower-case letters, digits, "-", "_" and ".", such as "sentry-bridge"`)
}

func manifestRule() rule {
	host := text("", "", 300, `[^\x00-\x20\x7f-\x9f]+`, `a host's name, such as "api.example.com"`)
	webhook := webhookRule()
	return rule{kind: kindObject, open: true, fields: []rule{
		text("name", "The package's name.", 214, `(@[A-Za-z0-9][A-Za-z0-9._-]*/)?[A-Za-z0-9][A-Za-z0-9._-]*`,
			`a package's name, such as "@you/sentry-bridge"`),
		description("What the package does."),
		{key: "exports", about: `From "./name" to a .wasm, .ts, .js or .mjs file, a Go main package, or a Cargo.toml.`},
		{key: "kody", about: "What Hookwell reads.", kind: kindObject, open: true, fields: []rule{
			idRule(),
			description("What the package does. It is shown in place of the top-level description."),
			{key: "hosts", about: "The hosts that the package asks to fetch from.", kind: kindArray, max: 100, item: &host},
			{key: "webhooks", about: "The package's webhooks.", kind: kindArray, max: MaxWebhooks, item: &webhook},
			jobsRule(),
		}},
	}}
}

func webhookRule() rule {
	extraHeader := text("", "", maxText, sender.HeaderPattern+`\*?`, `a header's name, or its start and "*"`)
	return rule{kind: kindObject, fields: []rule{
		required(slug("name", "The webhook's segment of its URL, unique in the package.")),
		text("export", `The key of "exports" that runs. "x" means "./x". Required without "forward".`, maxText,
			`[^*\x00-\x1f]+`, `one key of "exports", with no wildcard`),
		forwardRule(),
		description("What the webhook is for."),
		choice("responseMode", "ack answers once the delivery is stored; sync waits for the result.", Ack, Ack, Sync),
		choice("inputMode", "request hands over {webhook, request}; params, the body's object.", Request, Request, Params),
		choice("responseFormat", "How a sync result is sent.", FormatJSON, FormatJSON, FormatEnvelope, FormatHTTP),
		integer("rateLimitPerMinute", "The most deliveries in any 60 seconds.", defaultRateLimit, 1, 600),
		choice("overLimit", "What a delivery over the rate limit gets. The default is the preset's, or else reject.",
			nil, Queue, Reject),
		integer("maxBodyBytes", "The largest body. The default is the preset's, or else 1 MiB.", nil, 1, LargestBodyBytes),
		integer("concurrency", "The most runs at once. 1 runs deliveries in the order they arrived.", nil, 1, 1000),
		integer("retainDays", "How long bodies are kept, encrypted, for retries and reruns.", 0, 0, 3650),
		integer("keepFailedDays", "How long a failed delivery's body is kept, encrypted. 0 keeps nothing.",
			defaultKeepFailedDays, 0, 3650),
		{key: "retry", about: "Runs a failed ack delivery again, with exponential backoff.", kind: kindObject, fields: []rule{
			integer("maxAttempts", "The most runs of one delivery, the first included. 1 means never again.", nil, 1, 100),
			{key: "never", about: "The same as maxAttempts 1.", kind: kindBoolean, fallback: false},
		}},
		successStatus("ackStatus", "The status of an ack answer. The default is the preset's, or else 202."),
		{key: "headers", about: "More request headers for the export.", kind: kindArray, max: 64, item: &extraHeader},
		verificationRule(),
		replayRule(),
		challengeRule(),
		methodsRule(),
		corsRule(),
	}}
}

func (r *rule) keys() []string {
	keys := make([]string, len(r.fields))
	for i := range r.fields {
		keys[i] = r.fields[i].key
	}
	return keys
}

func (r *rule) field(key string) *rule {
	for i := range r.fields {
		if r.fields[i].key == key {
			return &r.fields[i]
		}
	}
	return nil
}
