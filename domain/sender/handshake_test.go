package sender

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hookwell/hookwell/domain/testkit"
)

func get(query string) *Request { return &Request{Method: http.MethodGet, URL: testURL + "&" + query} }

func answered(status int, contentType, body string, more ...string) *Answer {
	a := &Answer{Status: status, Header: headers{"content-type": contentType}, Body: []byte(body)}
	for i := 0; i < len(more); i += 2 {
		a.Header[more[i]] = more[i+1]
	}
	return a
}

func TestHandshakes(t *testing.T) {
	text := func(body string, more ...string) *Answer { return answered(200, textType, body, more...) }
	asJSON := func(body string) *Answer { return answered(200, jsonType, body) }
	zoom := func(plain string) *Request {
		r := post(`{"event":"endpoint.url_validation","payload":{"plainToken":"`+plain+`"}}`, nil)
		testkit.OK(t, named(t, "zoom").Sign(r, []byte(testSecret), "", testNow()))
		return r
	}
	by := func(method string, r *Request) *Request {
		r.Method = method
		return r
	}
	twitch, form := headers{"twitch-eventsub-message-type": "webhook_callback_verification"},
		headers{"content-type": formType}
	const slack = `{"type":"url_verification","challenge":"<b>\u00e9"}`
	for name, c := range map[string]struct {
		r      *Request
		want   *Answer
		reason string
	}{
		"slack":                   {r: post(slack, nil), want: text("<b>é")},
		"slack by GET":            {r: by(http.MethodGet, post(slack, nil))},
		"slack in an event":       {r: post(`{"event":`+slack+`,"type":"event_callback"}`, nil)},
		"slack in a form":         {r: post("text="+slack, nil)},
		"slack with no challenge": {r: post(`{"type":"url_verification"}`, nil), reason: InvalidChallenge},
		"slack ssl_check":         {r: post("ssl_check=1&token=x", form), want: text("")},
		"github":                  {r: post(slack, nil)},

		"discord events":       {r: post(`{"version":1,"type":0}`, nil), want: answered(204, jsonType, "")},
		"discord interactions": {r: post(`{"id":"1","type":1}`, nil), want: asJSON(`{"type":1}`)},
		"discord event":        {r: post(`{"type":1,"event":{"type":"APPLICATION_AUTHORIZED"}}`, nil)},
		"discord command":      {r: post(`{"type":2,"data":{"type":1}}`, nil)},

		"zoom": {r: zoom("qgg8"),
			want: asJSON(`{"plainToken":"qgg8","encryptedToken":"` + hex256("qgg8") + `"}`)},
		"zoom asked for a signature": {r: zoom("v0:" + testUnix + ":{}"), reason: InvalidChallenge},
		"zoom unsigned":              {r: post(string(zoom("x").Body), nil), reason: MissingHeaders},

		"twitch":            {r: post(`{"challenge":"pogchamp"}`, twitch), want: text("pogchamp")},
		"twitch relabelled": {r: post(`{"event":{}}`, twitch), reason: InvalidChallenge},
		"twitch revocation": {r: post(`{}`, headers{"twitch-eventsub-message-type": "revocation"})},

		"meta":              {r: get("hub.mode=subscribe&hub.challenge=1158&hub.verify_token=any"), want: text("1158")},
		"meta with no mode": {r: get("hub.challenge=1")},
		"meta by POST":      {r: by(http.MethodPost, get("hub.mode=subscribe&hub.challenge=1"))},
		"websub":            {r: get("hub.mode=unsubscribe&hub.challenge=a%2Bb;%"), want: text("a+b;%")},
		"websub denied":     {r: get("hub.mode=denied"), want: text("")},
		"websub at too long": {r: get("hub.mode=subscribe&hub.challenge=" + strings.Repeat("x", 4097)),
			reason: InvalidChallenge},

		"trello":      {r: by(http.MethodHead, get("")), want: text("")},
		"intercom":    {r: by(http.MethodHead, get("")), want: text("")},
		"mailchimp":   {r: get(""), want: text("")},
		"dropbox":     {r: get("challenge=abc"), want: text("abc")},
		"woocommerce": {r: post("webhook_id=7", form), want: text("")},
		"strava": {r: get("hub.mode=subscribe&hub.challenge=15&hub.verify_token=" + url.QueryEscape(testSecret)),
			want: asJSON(`{"hub.challenge":"15"}`)},
		"strava with a guess": {r: get("hub.mode=subscribe&hub.challenge=15&hub.verify_token=x"),
			reason: WrongVerifyToken},
		"x": {r: get("crc_token=Zm9v%2B%3D"),
			want: asJSON(`{"response_token":"sha256=` + b64(macOf(sha256.New, "the new one", "Zm9v+=")) + `"}`)},
		"x asked for a signature": {r: get("crc_token=%7B%7D"), reason: InvalidChallenge},
		"microsoft-graph": {r: by(http.MethodPost, get("validationToken=Validation%3a+Testing")),
			want: text("Validation: Testing")},
		"asana": {r: post("", headers{"x-hook-secret": "b53"}),
			want: text("", "x-hook-secret", "b53")},
		"notion": {r: post(`{"verification_token":"secret_t"}`, nil), want: text("")},
		"cloudevents": {r: by(http.MethodOptions, post("", headers{"webhook-request-origin": "a.example"})),
			want: text("", "webhook-allowed-origin", "a.example", "webhook-allowed-rate", "*", "allow", "POST")},
		"event-grid": {r: post(`[{"data":{"validationCode":"512d"}}]`,
			headers{"aeg-event-type": "SubscriptionValidation"}),
			want: answered(200, jsonType, `{"validationResponse":"512d"}`, "webhook-allowed-rate", "*", "allow",
				"POST")},
	} {
		preset, _, _ := strings.Cut(name, " ")
		// The sender still has the previous secret.
		got, rejection := named(t, preset).Handshake(c.r, secretsOf("the new one", testSecret), testNow(), nil)
		expect(t, name, rejection, c.reason)
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Answer{}, "Signed")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// A preset's handshake is data of the same form as a manifest's.
func TestPresetsChallengesWouldPassInAManifest(t *testing.T) {
	for name, row := range presets() {
		for _, c := range row.challenges {
			if c.Prove != nil {
				c.Prove = new(*c.Prove)
				c.Prove.SecretName = "s"
			}
			var p problems
			if p.checkChallenge(&c, len(row.schemes) > 0); len(p) > 0 {
				t.Errorf("%s: %v", name, p)
			}
		}
	}
}

func TestAChallengeNeverSignsADelivery(t *testing.T) {
	x, secrets := named(t, "x"), secretsOf(testSecret)
	answers := 0
	for _, text := range []string{"123", "true", "payload=1", "a+b", "{}", `"a"`, "a&b", "1.5", "1:2", "é"} {
		answer, _ := x.Handshake(get("crc_token="+url.QueryEscape(text)), secrets, testNow(), nil)
		if answer != nil {
			answers++
			forged := post(text, headers{"x-twitter-webhooks-signature": jsonText(answer.Body, "response_token")})
			expect(t, text, x.Verify(forged, secrets, testNow()), NoMatchingSignature)
		}
	}
	if answers != 4 {
		t.Errorf("%d challenges were answered", answers)
	}
	for other, want := range map[string]bool{
		"github": true, "mailgun": true, "x": false, "stripe": false, "trello": false, "telegram": false,
	} {
		if x.CouldForge(named(t, other), "theSecret") != want ||
			named(t, "zoom").CouldForge(named(t, other), "theSecret") {
			t.Errorf("CouldForge is wrong of %s", other)
		}
	}
}

func TestVerifyToken(t *testing.T) {
	s := declare(t, Declaration{Verification: &Verification{Type: "meta", VerifyTokenSecretName: "theToken"}})
	stored := map[string][][]byte{"theSecret": {[]byte("app")}, "theToken": {[]byte("right")}}
	ask := func(given string) *Rejection {
		r := &Request{Method: http.MethodGet, URL: testURL + "&hub.mode=subscribe&hub.challenge=1&hub.verify_token=" + given}
		answer, rejection := s.Handshake(r, func(name string) [][]byte { return stored[name] }, testNow(), nil)
		if (answer == nil) == (rejection == nil) {
			t.Errorf("%q gets %v and %v", given, answer, rejection)
		}
		return rejection
	}
	for given, reason := range map[string]string{"right": "", "app": WrongVerifyToken, "": WrongVerifyToken} {
		expect(t, given, ask(given), reason)
	}
	delete(stored, "theToken")
	expect(t, "not set", ask("right"), MissingSecret)
}
