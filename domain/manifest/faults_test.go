package manifest_test

import (
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/manifest"
)

// A faultCase is a manifest with exactly one fault.
type faultCase struct{ manifest, path, says string }

func faultCases() []faultCase {
	const w = "kody.webhooks[0]"
	field := func(fields, path, says string) faultCase { return faultCase{withFields(fields), w + "." + path, says} }
	verification := func(fields, key, says string) faultCase {
		return field(`"verification":{"secretName":"s",`+fields+`}`, "verification."+key, says)
	}
	const hmac = `"type":"hmac-sha256","header":"x-sig",`
	replay := func(fields, key, says string) faultCase { return field(`"replay":{`+fields+`}`, "replay."+key, says) }
	challenge := func(fields, key, says string) faultCase {
		return field(`"challenge":{"type":"subscription-challenge",`+fields+`}`, "challenge."+key, says)
	}
	const echo = `"method":"GET","challenge":{"in":"query","key":"c"},`
	export := func(file string) faultCase {
		return faultCase{`{"name":"p","exports":{"./a":` + file + `}}`, `exports["./a"]`, "must be a path"}
	}
	return append(forwardFaults(), []faultCase{
		{" \n", "", "is empty"},
		{"[]", "", "must hold a JSON object"},
		{`{"name":"p"`, "", "ends too soon"},
		{"{\"name\":\"p\",\n}", "", "no comma after the last item"},
		{"{\n  // mine\n}", "", "line 2, column 3: JSON has no comments"},
		{"{\n\"name\": 'p'}", "", "line 2, column 9"},
		{`{"name":"p"} {}`, "", "line 1, column 14"},
		{"{\"name\":\"p\",\"description\":\"f\xfcr\"}", "", "save it as UTF-8"},
		{strings.Repeat(" ", manifest.MaxBytes+1), "", "larger than 4 MiB"},
		{`{}`, "name", "is required"},
		{`{"name":"a b"}`, "name", "a package's name"},
		{`{"name":"MyHooks"}`, "kody.id", `try "myhooks"`},
		{`{"name":"p","kody":{"id":"../x"}}`, "kody.id", "lower-case"},
		{`{"name":"p","Kody":{}}`, "Kody", "lower case"},
		{`{"name":"p","kody":{"webhooks":{}}}`, "kody.webhooks", "must be an array"},
		{`{"name":"p","kody":{"hosts":["a\u001b[0m"]}}`, "kody.hosts[0]", "a host's name"},
		{`{"name":"p","exports":"a.ts","exports":"b.ts"}`, "exports", "twice"},
		export(`"../a.ts"`), export(`"./a/../../a.ts"`), export(`"/etc/passwd"`), export(`"C:/a.ts"`),
		export(`".\\a.ts"`), export(`""`), export(`7`), export(`{"import":"../a.ts"}`),

		{withWebhooks(`"github"`), w, "must be an object"},
		{withWebhooks(`{"export":"run"}`), w + ".name", "is required"},
		{withWebhooks(`{"name":"w"}`), w + ".export", "is required"},
		{withWebhooks(`{"name":"*","export":"run"}`), w + ".name", "lower-case"},
		{withWebhooks(`{"name":"a--b","export":"run"}`), w + ".name", "lower-case"},
		{withWebhooks(`{"name":"a\n","export":"run"}`), w + ".name", "lower-case"},
		{withWebhooks(`{"name":"w","export":"./*"}`), w + ".export", "no wildcard"},
		{withWebhooks(`{"name":"w","export":"./rum"}`), w + ".export", `did you mean "./run"?`},
		{withWebhooks(`{"name":"w","export":"./run.ts"}`), w + ".export", `give the key, "./run"`},
		{withWebhooks(`{"name":"w","export":"run"},{"name":"w","export":"run"}`), "kody.webhooks[1].name", "already"},

		field(`"verificaton":{}`, "verificaton", `did you mean "verification"?`),
		field(`"response_mode":"ack"`, "response_mode", `did you mean "responseMode"?`),
		field(`"rateLimit":1`, "rateLimit", `did you mean "rateLimitPerMinute"?`),
		field(`"secretName":"s"`, "secretName", `belongs inside "verification"`),
		field(`"colour":1`, "colour", "the choices are name, export"),
		field(`"verification":null`, "verification", "not null"),
		field(`"verification":{"type":"github","secretName":"s"},"verification":{}`, "verification", "twice"),
		field(`"responseMode":"Sync"`, "responseMode", `did you mean "sync"?`),
		field(`"rateLimitPerMinute":0`, "rateLimitPerMinute", "from 1 to 600"),
		field(`"rateLimitPerMinute":601`, "rateLimitPerMinute", "from 1 to 600"),
		field(`"rateLimitPerMinute":1.5`, "rateLimitPerMinute", "whole number"),
		field(`"rateLimitPerMinute":1e999`, "rateLimitPerMinute", "whole number"),
		field(`"rateLimitPerMinute":"60"`, "rateLimitPerMinute", "not a string"),
		field(`"responseFormat":"http"`, "responseFormat", `"sync"`),
		field(`"responseMode":"sync","retry":{"maxAttempts":2}`, "retry", `"ack"`),
		field(`"responseMode":"sync","ackStatus":200`, "ackStatus", `"ack"`),
		field(`"overLimit":"queue"`, "overLimit", `needs "verification"`),
		field(`"overLimit":"queue","responseMode":"sync","verification":{"type":"github","secretName":"s"}`,
			"overLimit", `"ack"`),
		field(`"maxBodyBytes":26214401`, "maxBodyBytes", "from 1 to 26214400"),
		field(`"keepFailedDays":-1`, "keepFailedDays", "from 0 to 3650"),
		field(`"retry":{"maxAttempts":2,"never":true}`, "retry.never", "keep one"),
		field(`"ackStatus":203`, "ackStatus", "one of"),
		field(`"headers":["x-a","Authorization"]`, "headers[1]", "credential"),
		field(`"headers":["*"]`, "headers[0]", "a header's name"),
		field(`"headers":["X-Gitlab-Token"],"verification":{"type":"gitlab","secretName":"s"}`, "headers[0]", "credential"),
		field(`"verification":{"type":"stripe"}`, "verification.secretName", "is required"),
		field(`"verification":{"type":"ed25519","header":"x"}`, "verification.secretName", "is required"),
		field(`"verification":{"type":"jwt"}`, "verification.secretName", "or verification.jwksUrl"),
		field(`"verification":{"type":"jwt","jwksUrl":"https://a.example/k","issuer":"i"}`, "verification.audience",
			"required"),
		field(`"verification":{"type":"jwt","jwksUrl":"http://a.example/k","issuer":"i","audience":"a"}`,
			"verification.jwksUrl", "https"),
		field(`"verification":{"type":"google-pubsub"}`, "verification.claims", `"email"`),
		field(`"verification":{"type":"url-secret"},"overLimit":"queue"`, "overLimit", `needs "verification"`),
		field(`"method":"PUT"`, "method", `did you mean "methods"?`),
		field(`"methods":[]`, "methods", "is empty"),
		field(`"methods":["put"]`, "methods[0]", `did you mean "PUT"?`),
		field(`"methods":["GET"],"inputMode":"params"`, "methods", "params"),
		field(`"cors":{"origins":["https://a.example/page"]}`, "cors.origins[0]", "no path"),
		field(`"methods":["GET"],"challenge":{"type":"subscription-challenge","method":"GET"}`, "challenge.when",
			"by GET too"),
		field(`"challenge":{"type":"meta-hub","method":"GET"}`, "challenge.type", "subscription-challenge"),

		challenge(`"method":"POST"`, "when", "is required"),
		challenge(`"method":"GET","when":{"json":{"a":"b"}}`, "method", "must be POST"),
		challenge(`"method":"GET","when":{"query":{"a":1}}`, "when.query.a", "must be a string"),
		challenge(`"method":"GET","when":{"query":{"a":[]}}`, "when.query.a", "is empty"),
		challenge(`"method":"GET","verified":true`, "verified", "verification"),
		challenge(`"method":"GET","respond":{"as":"text"}`, "challenge", "is required"),
		challenge(`"method":"GET","respond":{"as":"json","body":"{"}`, "respond.body", "not JSON"),
		challenge(echo+`"respond":{"as":"json"}`, "respond.key", "is required"),
		challenge(echo+`"respond":{"as":"header","key":"Set-Cookie"}`, "respond.key", "may set"),
		challenge(echo+`"respond":{"status":204}`, "respond.status", "no body"),
		challenge(echo+`"respond":{"as":"json-hmac","key":"k"}`, "respond.as", "hmac"),
		challenge(echo+`"prove":{"kind":"verify-token","key":"k"}`, "prove.secretName", "is required"),
		challenge(echo+`"prove":{"kind":"none","secretName":"s"}`, "prove.secretName", "leave it out"),
		challenge(echo+`"prove":{"kind":"request-hmac","secretName":"s","signatureHeader":"x","signedPayload":"timestamp.body"}`,
			"prove.signedPayload", "timestampHeader"),

		verification(`"type":"url-secret"`, "secretName", "no secret"),
		verification(`"type":"basic","header":"x"`, "header", "leave it out"),
		verification(`"type":"github","issuer":"x"`, "issuer", "only for a JWT"),
		verification(`"header":"x"`, "type", "is required"),
		verification(`"type":"GitHub"`, "type", `did you mean "github"?`),
		verification(`"type":"lemonsqueezy"`, "type", `did you mean "lemon-squeezy"?`),
		verification(`"type":"hmac-sha256"`, "header", "is required"),
		verification(`"type":"github","secret":"hunter2"`, "secret", "hookwell secret set"),
		verification(`"type":"github","encoding":"hex"`, "encoding", "leave it out"),
		verification(`"type":"github","verifyTokenSecretName":"t"`, "verifyTokenSecretName", "meta"),
		verification(`"type":"token","field":"/token"`+`,"header":"x"`, "field", "leave it out"),
		verification(`"type":"ed25519","header":"x","keyEncoding":"text"`, "keyEncoding", "public key"),
		verification(`"type":"hmac-sha1","field":"/sig"`, "signedPayload", "without {body}"),
		verification(hmac+`"signedPayload":"timestamp.body"`, "signedPayload", "replay.timestampHeader"),
		verification(hmac+`"signedPayload":"{id}.{body}"`, "signedPayload", "replay.deliveryIdHeader"),
		verification(hmac+`"signedPayload":"Body"`, "signedPayload", "template with {body}"),
		verification(hmac+`"signedPayload":"{bdy}"`, "signedPayload", "unknown placeholder"),
		verification(hmac+`"signedPayload":"{body"`, "signedPayload", "brace"),
		verification(hmac+`"signedPayload":"{body}{body}"`, "signedPayload", "twice"),
		verification(hmac+`"signedPayload":"{body}`+strings.Repeat("{url}", 32)+`"`, "signedPayload", "32 parts"),

		replay(`"timestampHeader":"x-t"`, "timestampFormat", "is required"),
		replay(`"timestampFormat":"unix-seconds"`, "timestampHeader", "is required"),
		replay(`"toleranceSeconds":60`, "toleranceSeconds", "no timestamp"),
		replay(`"timestampHeader":"x","timestampFormat":"iso-8601","toleranceSeconds":86401`, "toleranceSeconds", "86400"),
		replay(`"deliveryIdField":"event.id"`, "deliveryIdField", "JSON Pointer"),
		replay(`"deliveryIdField":"/id","deliveryIdHeader":"x"`, "deliveryIdField", "keep one"),
		replay(`"deliveryIdHeader":"cookie"`, "deliveryIdHeader", "credential"),
		replay(`"deliveryIdHeader":"x","ignoreDeliveryId":true`, "ignoreDeliveryId", "keep one"),
	}...)
}

func TestFaults(t *testing.T) {
	for _, c := range faultCases() {
		faults := faultsOf(t, c.manifest)
		if len(faults.List) != 1 || faults.List[0].Path != c.path || !strings.Contains(faults.List[0].Message, c.says) {
			t.Errorf("%.200s\nwant one fault at %q that says %q; got: %v", c.manifest, c.path, c.says, faults)
		}
	}
}

func TestEveryFaultIsListedAndNoSecretIs(t *testing.T) {
	got := faultsOf(t, withWebhooks(`
		{"name":"A","export":"nowhere","verification":{"type":"hmac-sha1","secretName":"hunter2!","encoding":"hexx"}},
		{"name":"b","export":"run","secret":"hunter2","\u001b[2J":1}`)).Error()
	for _, want := range []string{
		"package.json has 7 faults:\n", "\n  kody.webhooks[0].name: ", "[0].export: ", "[0].verification.secretName: ",
		"[0].verification.encoding: ", "[0].verification.header: ", "[1].secret: ", `[1]["\x1b[2J"]: `,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "hunter2") {
		t.Errorf("the secret is repeated in:\n%s", got)
	}
}
