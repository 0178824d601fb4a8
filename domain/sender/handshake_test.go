package sender

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestHandshakes(t *testing.T) {
	get := func(query string) *Request { return &Request{Method: http.MethodGet, URL: testURL + "&" + query} }
	text := func(body string) *Answer { return &Answer{200, "text/plain; charset=utf-8", []byte(body)} }
	zoom := func(plain string) *Request {
		r := post(`{"event":"endpoint.url_validation","payload":{"plainToken":"`+plain+`"}}`, nil)
		testkit.OK(t, named(t, "zoom").Sign(r, []byte(testSecret), "", testNow()))
		return r
	}
	twitch := headers{"twitch-eventsub-message-type": "webhook_callback_verification"}
	const slack = `{"type":"url_verification","challenge":"<b>\u00e9"}`
	postedQuery := get("hub.mode=subscribe&hub.challenge=1")
	postedQuery.Method = http.MethodPost
	for name, c := range map[string]struct {
		r      *Request
		want   *Answer
		reason string
	}{
		"slack":                   {r: post(slack, nil), want: text("<b>é")},
		"slack by GET":            {r: &Request{Method: http.MethodGet, Body: []byte(slack)}},
		"slack in an event":       {r: post(`{"event":`+slack+`,"type":"event_callback"}`, nil)},
		"slack in a form":         {r: post("text="+slack, nil)},
		"slack with no challenge": {r: post(`{"type":"url_verification"}`, nil), reason: InvalidChallenge},
		"github":                  {r: post(slack, nil)},

		"discord events":       {r: post(`{"version":1,"type":0}`, nil), want: &Answer{204, "application/json", nil}},
		"discord interactions": {r: post(`{"id":"1","type":1}`, nil), want: &Answer{200, "application/json", []byte(`{"type":1}`)}},
		"discord event":        {r: post(`{"type":1,"event":{"type":"APPLICATION_AUTHORIZED"}}`, nil)},
		"discord command":      {r: post(`{"type":2,"data":{"type":1}}`, nil)},

		"zoom": {r: zoom("qgg8"), want: &Answer{200, "application/json",
			[]byte(`{"plainToken":"qgg8","encryptedToken":"` + hex256("qgg8") + `"}`)}},
		"zoom asked for a signature": {r: zoom("v0:" + testUnix + ":{}"), reason: InvalidChallenge},
		"zoom unsigned":              {r: post(string(zoom("x").Body), nil), reason: MissingHeaders},

		"twitch":            {r: post(`{"challenge":"pogchamp"}`, twitch), want: text("pogchamp")},
		"twitch relabelled": {r: post(`{"event":{}}`, twitch), reason: InvalidChallenge},
		"twitch revocation": {r: post(`{}`, headers{"twitch-eventsub-message-type": "revocation"})},

		"meta":               {r: get("hub.mode=subscribe&hub.challenge=1158&hub.verify_token=any"), want: text("1158")},
		"meta with no mode":  {r: get("hub.challenge=1")},
		"meta by POST":       {r: postedQuery},
		"websub":             {r: get("hub.mode=unsubscribe&hub.challenge=a%2Bb"), want: text("a+b")},
		"websub denied":      {r: get("hub.mode=denied"), want: &Answer{200, "text/plain; charset=utf-8", nil}},
		"websub at too long": {r: get("hub.mode=subscribe&hub.challenge=" + strings.Repeat("x", 2049)), reason: InvalidChallenge},
	} {
		preset, _, _ := strings.Cut(name, " ")
		s := named(t, preset)
		// The sender still has the previous secret.
		got, rejection := s.Handshake(c.r, secretsOf("the new one", testSecret))
		expect(t, name, rejection, c.reason)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if s.AnswersGET() != (preset == "meta" || preset == "websub") {
			t.Errorf("%s: AnswersGET is %v", preset, s.AnswersGET())
		}
	}
}

func TestVerifyToken(t *testing.T) {
	s := declare(t, Declaration{Verification: &Verification{Type: "meta", VerifyTokenSecretName: "theToken"}})
	stored := map[string][][]byte{"theSecret": {[]byte("app")}, "theToken": {[]byte("right")}}
	ask := func(given string) *Rejection {
		r := &Request{Method: http.MethodGet, URL: testURL + "&hub.mode=subscribe&hub.challenge=1&hub.verify_token=" + given}
		answer, rejection := s.Handshake(r, func(name string) [][]byte { return stored[name] })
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
