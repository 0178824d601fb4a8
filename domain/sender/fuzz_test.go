package sender

import (
	"net/http"
	"strings"
	"testing"
	"unicode"
)

// FuzzVerify changes a genuine request's header, body and URL. Nothing may panic or repeat the request in a detail,
// and no other body may pass.
func FuzzVerify(f *testing.F) {
	cases := presetCases(f)
	senders := make([]*Sender, len(cases))
	for i, c := range cases {
		senders[i] = named(f, c.preset)
		f.Add(uint8(i), "", "", c.request().Body, "hub.mode=subscribe&hub.challenge=1&bodySHA256=00")
		for name, value := range c.header {
			f.Add(uint8(i), name, value, c.request().Body, "")
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, name, value string, body []byte, query string) {
		const mark = "§"
		c, s := cases[int(which)%len(cases)], senders[int(which)%len(cases)]
		genuine, secrets := c.request(), secretsOf(c.secret())
		r := clone(genuine)
		if r.Header != nil {
			r.Header[name] = value + " " + mark
		}
		r.Body, r.URL = body, r.URL+query

		refused := s.Verify(r, secrets, testNow())
		_, noID := s.DeliveryID(r)
		_, notAnswered := s.Handshake(r, secrets, testNow(), refused)
		for _, rejection := range []*Rejection{refused, noID, notAnswered} {
			if rejection != nil && strings.Contains(rejection.Detail, mark) {
				t.Errorf("the detail repeats a header: %s", rejection.Detail)
			}
		}
		// A form has many spellings, and Adyen's other scheme signs only some fields.
		if refused == nil && c.signsBody() && c.preset != "adyen" &&
			r.Content().FormType+genuine.Content().FormType == "" && string(body) != string(genuine.Body) {
			t.Errorf("%s accepts the body %q", c.preset, body)
		}
		r.Method = http.MethodGet
		if answer, _ := s.Handshake(r, secrets, testNow(), refused); answer != nil &&
			(!s.Answers(http.MethodGet) || len(answer.Body) > 7*maxChallengeBytes) {
			t.Errorf("%s answers a GET with %d bytes", c.preset, len(answer.Body))
		}
	})
}

// FuzzDeclaration: whatever scheme a manifest spells out, what Sign makes of it, Verify accepts.
func FuzzDeclaration(f *testing.F) {
	f.Add("v0:{timestamp}:{body}", "v0=", "/id", []byte(`{}`))
	f.Add("{id}{field:/a/0}{header:x-at}{url}", "HMAC ", "/a~1b/-1/*", []byte(`{"a":[1]}`))
	f.Fuzz(func(t *testing.T, payload, prefix, pointer string, body []byte) {
		s := New(Declaration{
			Verification: &Verification{Type: hmacSHA1, SecretName: "s", Header: "x-sig", Prefix: prefix, SignedPayload: payload},
			Replay:       &Replay{TimestampHeader: "x-at", TimestampFormat: unixMillis, DeliveryIDField: pointer},
		})
		r := post(string(body), nil)
		if s.Sign(r, []byte(testSecret), "id", testNow()) != nil || prefix != strings.TrimLeftFunc(prefix, unicode.IsSpace) {
			return
		}
		expect(t, "what Sign made", s.Verify(r, secretsOf(testSecret), testNow()), "")
		_, rejection := s.DeliveryID(r)
		if rejection != nil && rejection.Reason == MissingDeliveryID {
			t.Errorf("Sign left no id in %s", r.Body)
		}
	})
}

func FuzzItems(f *testing.F) {
	f.Add("t=1,v1=ab;v1=cd v1=", "v1=")
	f.Add("v1,YQ== v1a,Yg==, v1,,", "v1,")
	f.Fuzz(func(t *testing.T, list, prefix string) {
		total := 0
		for item := range items(list, prefix) {
			total += len(prefix) + len(item)
			if item == "" || strings.ContainsAny(item, separators) || !strings.Contains(list, prefix+item) || total > len(list) {
				t.Fatalf("got the item %q", item)
			}
		}
	})
}
