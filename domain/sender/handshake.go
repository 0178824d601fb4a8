package sender

import (
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// maxChallengeBytes is the longest challenge that is answered.
const maxChallengeBytes = 2048

const (
	textType = "text/plain; charset=utf-8"
	jsonType = "application/json"
)

// Answer is the reply to a handshake. Its body can be the caller's own text, so it must go out with
// "X-Content-Type-Options: nosniff".
type Answer struct {
	Status      int
	ContentType string
	Body        []byte
}

type handshake func(s *Sender, r *Request, secrets Secrets) (*Answer, *Rejection)

// AnswersGET reports whether the sender's handshake is a GET.
func (s *Sender) AnswersGET() bool { return s.answersGET }

// Handshake answers a request with which a sender checks a URL. It returns nil, nil for any other request.
// A POST must have passed Verify; a GET is never signed.
func (s *Sender) Handshake(r *Request, secrets Secrets) (*Answer, *Rejection) {
	if s.handshake == nil || (r.Method == http.MethodGet) != s.answersGET {
		return nil, nil
	}
	return s.handshake(s, r, secrets)
}

func checkChallenge(challenge string) *Rejection {
	if challenge == "" || len(challenge) > maxChallengeBytes {
		return reject(InvalidChallenge, "the handshake's challenge is missing or longer than %d bytes", maxChallengeBytes)
	}
	return nil
}

func echo(challenge string) (*Answer, *Rejection) {
	if rejection := checkChallenge(challenge); rejection != nil {
		return nil, rejection
	}
	return &Answer{http.StatusOK, textType, []byte(challenge)}, nil
}

func slackHandshake(_ *Sender, r *Request, _ Secrets) (*Answer, *Rejection) {
	if jsonText(r.Body, "type") != "url_verification" {
		return nil, nil
	}
	return echo(jsonText(r.Body, "challenge"))
}

// twitchHandshake: the message type is not signed, so a notification relabelled on its way is refused for want of a
// challenge.
func twitchHandshake(_ *Sender, r *Request, _ Secrets) (*Answer, *Rejection) {
	if r.Header["twitch-eventsub-message-type"] != "webhook_callback_verification" {
		return nil, nil
	}
	return echo(jsonText(r.Body, "challenge"))
}

// discordHandshake: type 0 is the ping of webhook events. Type 1 is the ping of interactions, but it is also the
// type of every real webhook event, which alone has an "event".
func discordHandshake(_ *Sender, r *Request, _ Secrets) (*Answer, *Rejection) {
	switch kind := jsonText(r.Body, "type"); {
	case kind == "0":
		return &Answer{Status: http.StatusNoContent, ContentType: jsonType}, nil
	case kind == "1" && !jsonValue(r.Body, "event").IsObject():
		return &Answer{http.StatusOK, jsonType, []byte(`{"type":1}`)}, nil
	}
	return nil, nil
}

// zoomHandshake answers with a MAC of the caller's text under the signing secret. So that this can never forge a
// signature, the request must be signed and the text must not look like a signed string.
func zoomHandshake(s *Sender, r *Request, secrets Secrets) (*Answer, *Rejection) {
	if jsonText(r.Body, "event") != "endpoint.url_validation" {
		return nil, nil
	}
	// During a rotation Zoom may still have the previous secret, and checks the answer against that.
	secret, rejection := s.signedWith(r, secrets, nil)
	if rejection != nil {
		return nil, rejection
	}
	plain := jsonText(r.Body, "payload.plainToken")
	if rejection := checkChallenge(plain); rejection != nil {
		return nil, rejection
	}
	body, err := json.Marshal(struct {
		Plain     string `json:"plainToken"`
		Encrypted string `json:"encryptedToken"`
	}{plain, hex.EncodeToString(message{body: []byte(plain)}.mac(hmacSHA256, secret))})
	if err != nil || strings.HasPrefix(plain, "v0:") {
		return nil, reject(InvalidChallenge, "the handshake's plainToken is not a token")
	}
	return &Answer{http.StatusOK, jsonType, body}, nil
}

// hubHandshake answers Meta and WebSub hubs. Whoever gets this far knows the URL, which is a credential, so a verify
// token is checked only where the manifest names one.
func hubHandshake(s *Sender, r *Request, secrets Secrets) (*Answer, *Rejection) {
	values := query(r.URL)
	switch values.Get("hub.mode") {
	case "subscribe", "unsubscribe":
	case "denied": // a hub's notice, which has no challenge
		return &Answer{Status: http.StatusOK, ContentType: textType}, nil
	default:
		return nil, nil
	}
	if s.verifyTokenName != "" {
		tokens := secrets(s.verifyTokenName)
		if len(tokens) == 0 {
			return nil, secretNotSet(s.verifyTokenName)
		}
		given := []byte(values.Get("hub.verify_token"))
		if len(given) == 0 || !slices.ContainsFunc(tokens, func(t []byte) bool { return sameSecret(t, given) }) {
			return nil, reject(WrongVerifyToken, "hub.verify_token is not the secret %s", s.verifyTokenName)
		}
	}
	return echo(values.Get("hub.challenge"))
}
