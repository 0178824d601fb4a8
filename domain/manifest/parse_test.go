package manifest_test

import (
	stdjson "encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	textunicode "golang.org/x/text/encoding/unicode"

	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/domain/testkit"
)

// everything uses every key but those that exclude the ones it has.
const everything = `{
  "name": "@you/shop",
  "version": "1.0.0",
  "description": "Für alles",
  "exports": {"./orders": "./src/orders.ts", "./ask": "./ask"},
  "kody": {
    "id": "the-shop",
    "hosts": ["api.example.com"],
    "webhooks": [
      {"name": "plain", "export": "orders", "headers": []},
      {
        "name": "orders-2", "export": "./orders", "description": "New orders", "responseMode": "ack",
        "inputMode": "request", "rateLimitPerMinute": 600, "concurrency": 1, "retainDays": 7,
        "keepFailedDays": 0, "overLimit": "queue", "maxBodyBytes": 2000000,
        "retry": {"maxAttempts": 5}, "ackStatus": 200, "headers": ["X-Shop", "x-shop-*"],
        "verification": {
          "type": "hmac-sha512", "secretName": "shopSecret", "header": "X-Sig", "encoding": "base64", "prefix": "s=",
          "signedPayload": "{id}:{timestamp}:{body}", "keyEncoding": "hex"
        },
        "replay": {
          "timestampHeader": "X-Sig", "timestampPrefix": "t=", "timestampFormat": "unix-millis",
          "toleranceSeconds": 60, "deliveryIdField": "/event/id", "ignoreDeliveryId": false
        }
      },
      {
        "name": "ask", "export": "./ask", "responseMode": "sync", "inputMode": "params", "responseFormat": "http",
        "verification": {"type": "meta", "secretName": "metaSecret", "verifyTokenSecretName": "metaToken"}
      },
      {
        "name": "defaults", "export": "./ask", "retry": {"maxAttempts": 1},
        "verification": {"type": "hmac-sha1", "secretName": "s", "header": "x-sig"},
        "replay": {"timestampField": "/at", "timestampFormat": "iso-8601", "deliveryIdHeader": "X-Id"}
      },
      {
        "name": "probed", "export": "./ask", "methods": ["PUT", "GET"], "cors": {"origins": ["https://a.example"]},
        "verification": {
          "type": "jwt", "jwksUrl": "https://a.example/keys", "issuer": "i", "audience": "a", "claims": {"sub": "me"}
        },
        "challenge": {
          "type": "subscription-challenge", "method": "POST", "challenge": {"in": "json", "key": "c"},
          "when": {"json": {"a": "b", "/c/d": ["e", "f"]}, "header": {"x-a": true}, "query": {}}, "verified": true,
          "prove": {"kind": "hmac", "secretName": "s"}, "respond": {"as": "json-hmac", "key": "k", "echoKey": "e"}
        }
      }
    ]
  }
}`

func parse(t testing.TB, text string) *manifest.Manifest {
	t.Helper()
	m, err := manifest.Parse([]byte(text))
	testkit.OK(t, err)
	return m
}

func faultsOf(t testing.TB, text string) *manifest.Faults {
	t.Helper()
	m, err := manifest.Parse([]byte(text))
	var faults *manifest.Faults
	if !errors.As(err, &faults) || m != nil {
		t.Fatalf("got %v and the error %v; want faults alone", m, err)
	}
	return faults
}

func withWebhooks(entries string) string {
	return `{"name":"p","exports":{"./run":"./run.ts"},"kody":{"webhooks":[` + entries + `]}}`
}

func withFields(fields string) string {
	return withWebhooks(`{"name":"w","export":"run",` + fields + `}`)
}

func TestParseFillsInDefaults(t *testing.T) {
	m := parse(t, everything)
	if m.Name != "@you/shop" || m.ID != "the-shop" || m.Description != "Für alles" || m.Hosts[0] != "api.example.com" {
		t.Errorf("got %+v", m)
	}
	want := manifest.Webhook{
		Name: "plain", Export: "./orders", ResponseMode: "ack", InputMode: "request", ResponseFormat: "json",
		RateLimitPerMinute: 60,
	}
	if diff := cmp.Diff(want, m.Webhooks[0]); diff != "" {
		t.Error(diff)
	}
	want.Name, want.Export, want.Retry = "defaults", "./ask", manifest.Retry{MaxAttempts: 1, Never: true}
	want.Verification = &sender.Verification{
		Type: "hmac-sha1", SecretName: "s", Header: "x-sig", Encoding: "hex", SignedPayload: "body",
	}
	want.Replay = &sender.Replay{
		TimestampField: "/at", TimestampFormat: "iso-8601", ToleranceSeconds: 300, DeliveryIDHeader: "X-Id",
	}
	if diff := cmp.Diff(want, m.Webhooks[3]); diff != "" {
		t.Error(diff)
	}
	if plain, orders := m.Webhooks[0].Sender(), m.Webhooks[1].Sender(); plain.AckStatus() != 202 ||
		plain.SecretName() != "" || orders.AckStatus() != 200 || orders.SecretName() != "shopSecret" {
		t.Error("Sender does not reflect the declarations")
	}
	if id := parse(t, `{"name":"@you/sentry-bridge"}`).ID; id != "sentry-bridge" {
		t.Errorf("the default id is %q", id)
	}
}

// Events hold this JSON for ever, so a change here needs a new version of those events.
func TestStoredFormIsStable(t *testing.T) {
	const want = `{"name":"ask","export":"./ask","responseMode":"sync","inputMode":"params","responseFormat":"http",` +
		`"rateLimitPerMinute":60,` +
		`"verification":{"type":"meta","secretName":"metaSecret","verifyTokenSecretName":"metaToken"}}`
	got, err := json.Marshal(parse(t, everything).Webhooks[2])
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func checkRoundTrip(t *testing.T, w manifest.Webhook) {
	t.Helper()
	stored, err := json.Marshal(w)
	testkit.OK(t, err)
	shown, err := stdjson.Marshal(w)
	testkit.OK(t, err)
	for _, data := range [][]byte{stored, shown} {
		var a, b manifest.Webhook
		testkit.OK(t, errors.Join(json.Unmarshal(data, &a), stdjson.Unmarshal(data, &b)))
		if diff := cmp.Diff(w, a) + cmp.Diff(w, b); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWebhooksRoundTrip(t *testing.T) {
	for _, w := range parse(t, everything).Webhooks {
		checkRoundTrip(t, w)
		w.Export = "./run"
		shown, err := json.Marshal(w)
		testkit.OK(t, err)
		if diff := cmp.Diff(w, parse(t, withWebhooks(string(shown))).Webhooks[0]); diff != "" {
			t.Errorf("pasted into a manifest: %s", diff)
		}
	}
}

func TestSavedAnotherWay(t *testing.T) {
	utf16, err := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(everything)
	testkit.OK(t, err)
	for name, text := range map[string]string{
		"BOM": "\uFEFF" + everything, "CRLF": strings.ReplaceAll(everything, "\n", "\r\n") + "\r\n", "UTF-16": utf16,
		"600.0":             strings.Replace(everything, "600", "600.0", 1),
		"other tools' keys": strings.Replace(everything, `"version"`, `"scripts":{"a":1,"a":2},"Name":1,"version"`, 1),
	} {
		if diff := cmp.Diff(parse(t, everything), parse(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestExports(t *testing.T) {
	for exports, want := range map[string]map[string]string{
		`"./index.ts"`: {".": "./index.ts"},
		`{"types":"./a.d.ts","import":"./a.mjs"}`:                                  {".": "./a.mjs"},
		`{"./a":{"types":"./a.d.ts","require":"./a.cjs","import":"./a.mjs"}}`:      {"./a": "./a.mjs"},
		`{"./a":{"import":{"types":"./a.d.ts","default":"./a.js"},"default":"b"}}`: {"./a": "./a.js"},
		`{"./a":{"node":"./n.js","default":"./d.js"},"./b":{"node":"./n.js"}}`:     {"./a": "./d.js", "./b": "./n.js"},
		`{"./a":[{"deno":"./d.ts"},"./a.ts"],"./*":"./*.ts","./no":null}`:          {"./a": "./a.ts"},
		`{"./go":".","./rust":"Cargo.toml"}`:                                       {"./go": ".", "./rust": "Cargo.toml"},
	} {
		if diff := cmp.Diff(want, parse(t, `{"name":"p","exports":`+exports+`}`).Exports); diff != "" {
			t.Errorf("%s: %s", exports, diff)
		}
	}
}

func TestLimits(t *testing.T) {
	entries := make([]string, manifest.MaxWebhooks+1)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"name":"w%d","export":"run","verification":{"type":"slack","secretName":"s"}}`, i)
	}
	if got := len(parse(t, withWebhooks(strings.Join(entries[1:], ","))).Webhooks); got != 1000 {
		t.Errorf("got %d webhooks", got)
	}
	if err := faultsOf(t, withWebhooks(strings.Join(entries, ","))).Error(); !strings.Contains(err, "more than 1000") {
		t.Error(err)
	}
	var keys strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&keys, `"key%d":1,`, i)
	}
	if faults := faultsOf(t, withFields(keys.String()+`"headers":[]`)); len(faults.List) != 2000 || faults.Omitted != 3000 {
		t.Errorf("%d faults are listed and %d counted", len(faults.List), faults.Omitted)
	}
}

func TestIsSecretName(t *testing.T) {
	for name, want := range map[string]bool{
		"sentryWebhookSecret": true, "ACME_WEBHOOK_SECRET": true, "stripe.live-2": true, "whsec_prod": true,
		"": false, "-x": false, "..": false, "a b": false, "a/b": false, "a\n": false, "é": false,
		strings.Repeat("x", 129): false, strings.Repeat("0f", 16): false, sender.GenerateSecret([32]byte{1}): false,
	} {
		if manifest.IsSecretName(name) != want {
			t.Errorf("IsSecretName(%q) is not %v", name, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everything))
	for _, c := range faultCases() {
		if len(c.manifest) < 1000 {
			f.Add([]byte(c.manifest))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := manifest.Parse(data)
		if err != nil {
			for _, fault := range faultsOf(t, string(data)).List {
				if strings.ContainsFunc(fault.Path+fault.Message, unicode.IsControl) ||
					strings.HasPrefix(fault.Message, "cannot be read") {
					t.Errorf("got the fault %q", fault)
				}
			}
			return
		}
		for _, w := range m.Webhooks {
			checkRoundTrip(t, w)
			if m.Exports[w.Export] == "" {
				t.Errorf("%q has no file", w.Export)
			}
			if w.Verification != nil && w.Sender().SecretName() != w.Verification.SecretName {
				t.Errorf("%+v parsed, but does not compile", w.Verification)
			}
		}
	})
}
