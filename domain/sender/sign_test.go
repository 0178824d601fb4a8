package sender

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestSignForEveryPreset(t *testing.T) {
	generated := GenerateSecret([32]byte{0xfb, 0xff, 0xff}) // whose base64 starts with +/
	if !regexp.MustCompile(`^whsec_[A-Za-z0-9]{32}$`).MatchString(generated) {
		t.Errorf("generated %s", generated)
	}
	for _, c := range presetCases(t) {
		s, r := named(t, c.preset), post(`{"n": 8202522731445525542}`, headers{"content-type": "application/json"})
		if c.public != "" {
			if err := s.Sign(r, []byte(c.public), "42", testNow()); err == nil || !strings.Contains(err.Error(), "private key") {
				t.Errorf("%s: got %v", c.preset, err)
			}
			continue
		}
		secret := cmp.Or(c.key, generated)
		testkit.OK(t, s.Sign(r, []byte(secret), "42", testNow()))
		expect(t, c.preset, s.Verify(r, secretsOf(secret), testNow()), "")
		if id, _ := s.DeliveryID(r); (id == "42") != (s.id != nil) {
			t.Errorf("%s: the id is %q", c.preset, id)
		}
		if !strings.Contains(string(r.Body), `"n": 8202522731445525542`) {
			t.Errorf("%s: the body became %s", c.preset, r.Body)
		}
	}
}

func TestSignWritesWhatTheSenderWould(t *testing.T) {
	for _, c := range []struct{ preset, secret, body, header, want string }{
		{"paddle", testSecret, eventBody, "paddle-signature", "ts=" + testUnix + ";h1=" + hex256(testUnix+":"+eventBody)},
		{"slack", testSecret, "a=b", "x-slack-signature", "v0=" + hex256("v0:"+testUnix+":a=b")},
		{"github", testSecret, "", "x-github-event", "push"},
		{"gitlab", "plain", "{}", "x-gitlab-token", "plain"},
		{"linear", testSecret, `{"webhookTimestamp":1}`, "", `{"webhookTimestamp":1700000000000}`},
		{"stripe", testSecret, `{"id":"evt_1"}`, "", `{"id":"evt_1"}`},
		{"telegram", testSecret, `{}`, "", `{"update_id":1604105128}`},
	} {
		r := post(c.body, nil)
		testkit.OK(t, named(t, c.preset).Sign(r, []byte(c.secret), "id", testNow()))
		got := string(r.Body)
		if c.header != "" {
			got = r.Header[c.header]
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.preset, got, c.want)
		}
	}
}

func TestSignFollowsTheBodysForm(t *testing.T) {
	const multipart = "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--b--\r\n"
	for _, c := range []struct{ preset, secret, contentType, body, wantInBody string }{
		{"mailgun", testSecret, formType, "a=1", "a=1&token=id&timestamp=" + testUnix + "&signature="},
		{"mailgun", testSecret, "multipart/form-data; boundary=b", multipart, `name="signature"`},
		{"linear", testSecret, jsonType, "\ufeff{}", "webhookTimestamp"},
		{"adyen", adyenKey, jsonType, `{"notificationItems":[{"NotificationRequestItem":{"eventCode":"E"}}]}`,
			"hmacSignature"},
		{"microsoft-graph", testSecret, jsonType, `{"value":[{"a":1},{"a":2}]}`, `{"a":2,"clientState"`},
	} {
		s, r := named(t, c.preset), post(c.body, headers{"content-type": c.contentType})
		testkit.OK(t, s.Sign(r, []byte(c.secret), "id", testNow()))
		expect(t, c.preset, s.Verify(r, secretsOf(c.secret), testNow()), "")
		if !strings.Contains(string(r.Body), c.wantInBody) {
			t.Errorf("%s: the body became %q", c.preset, r.Body)
		}
	}
}

func TestSignWithoutVerification(t *testing.T) {
	s := declare(t, Declaration{Replay: &Replay{
		TimestampHeader: "x-at", TimestampFormat: iso8601, DeliveryIDField: "/a/4000000000",
	}})
	r := post("{}", nil)
	testkit.OK(t, s.Sign(r, nil, "id", testNow()))
	if string(r.Body) != `{"a":{"4000000000":"id"}}` || r.Header["x-at"] != "2023-11-14T22:13:20Z" {
		t.Errorf("got %.100s and %v", r.Body, r.Header)
	}
	for _, body := range []string{"text", `{"a":[]}`} {
		if err := s.Sign(post(body, nil), nil, "id", testNow()); err == nil || !strings.Contains(err.Error(), "/a/4000000000") {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestSignNamesABadSecret(t *testing.T) {
	err := named(t, "svix").Sign(post("{}", nil), []byte("hunter2!"), "id", testNow())
	if err == nil || !strings.Contains(err.Error(), "hookwell secret set theSecret") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
