package sender

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"testing"
)

var (
	adyenKey = hex.EncodeToString([]byte(testKey))
	// adyenItem has no originalReference, which is signed as empty.
	adyenItem = `{"NotificationRequestItem":{"pspReference":"79","merchantAccountCode":"Shop","merchantReference":"o:1",` +
		`"amount":{"value":1130,"currency":"EUR"},"eventCode":"AUTHORISATION","success":"true","additionalData":` +
		`{"hmacSignature":"` + b64(macOf(sha256.New, testKey, "79::Shop:o:1:1130:EUR:AUTHORISATION:true")) + `"}}}`
)

func adyenBody(items ...string) string {
	return `{"notificationItems":[` + strings.Join(items, ",") + `]}`
}

func TestNothingStandsInForASignedField(t *testing.T) {
	beside := func(member string) string { return strings.Replace(adyenItem, `"eventCode"`, member+`,"eventCode"`, 1) }
	for name, body := range map[string]string{
		"another amount":      adyenBody(strings.Replace(adyenItem, "1130", "1", 1)),
		"a second amount":     adyenBody(beside(`"amount":{"value":1}`)),
		"in another case":     adyenBody(beside(`"Amount":{"value":1}`)),
		"escaped":             adyenBody(beside(`"\u0061mount":{"value":1}`)),
		"an absent field":     adyenBody(beside(`"originalReference":"7"`)),
		"an absent one as []": adyenBody(beside(`"originalReference":["7"]`)),
		"not JSON":            strings.Replace(adyenBody(adyenItem), ",", " ", 1),
		"a second item":       adyenBody(adyenItem, `{}`),
		"a second list":       strings.TrimSuffix(adyenBody(adyenItem), "}") + `,"notificationItems":[]}`,
	} {
		expect(t, name, named(t, "adyen").Verify(post(body, nil), secretsOf(adyenKey), testNow()), NoMatchingSignature)
	}
	for _, other := range []string{`{}`, `{"clientState":"wrong"}`} {
		r := post(`{"value":[{"clientState":"right"},`+other+`]}`, nil)
		expect(t, other, named(t, "microsoft-graph").Verify(r, secretsOf("right"), testNow()), NoMatchingSignature)
	}
}

func TestTheDeliveryIDIsReadAsTheExportReadsIt(t *testing.T) {
	s := declare(t, Declaration{Verification: &Verification{Type: "slack"}, Replay: &Replay{DeliveryIDField: "/mine"}})
	for _, c := range []struct{ contentType, body, id, reason string }{
		{jsonType, "\ufeff" + `{"mine":"a","event_id":"b"}`, "a", ""},
		{jsonType + ";charset=latin1", "{\"mine\":\"\xf6\"}", "ö", ""},
		{formType, "payload=%7B%22mine%22:7%7D", "7", ""},
		{jsonType, `{"event_id":"b"}`, "b", ""},
		{jsonType, `{}`, "", MissingDeliveryID},
	} {
		id, rejection := s.DeliveryID(post(c.body, headers{"content-type": c.contentType}))
		if expect(t, c.body, rejection, c.reason); id != c.id {
			t.Errorf("%q has the id %q", c.body, id)
		}
	}
}
