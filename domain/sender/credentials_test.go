package sender

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
)

func b64url(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

// jwtOf builds a token by hand, so that the library is not checked against itself.
func jwtOf(head, claims string, sign func(text string) []byte) string {
	text := b64url(head) + "." + b64url(claims)
	return text + "." + b64url(string(sign(text)))
}

func hs256(secret, claims string) string {
	return jwtOf(`{"alg":"HS256"}`, claims, func(text string) []byte { return macOf(sha256.New, secret, text) })
}

type issuer struct{ *rsa.PrivateKey }

func newIssuer(t *testing.T) issuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.OK(t, err)
	return issuer{key}
}

func (i issuer) rs256(keyID, claims string) string {
	return jwtOf(`{"alg":"RS256","kid":"`+keyID+`"}`, claims, func(text string) []byte {
		digest := sha256.Sum256([]byte(text))
		signature, _ := rsa.SignPKCS1v15(nil, i.PrivateKey, crypto.SHA256, digest[:])
		return signature
	})
}

func (i issuer) jwk() string {
	return fmt.Sprintf(`{"kty":"RSA","kid":"k1","e":"AQAB","n":%q}`, b64url(string(i.N.Bytes())))
}

func bearing(token string) *Request { return post("{}", headers{"authorization": "Bearer " + token}) }

func TestJWT(t *testing.T) {
	key := newIssuer(t)
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	testkit.OK(t, err)
	asPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	s := declare(t, Declaration{Verification: &Verification{
		Type: "jwt", Issuer: "i", Audience: "a", Claims: map[string]string{"sub": "me"},
	}})
	const good = `{"iss":"i","aud":["b","a"],"sub":"me","exp":1700000100}`
	changed := func(from, to string) string { return key.rs256("k1", strings.Replace(good, from, to, 1)) }
	spellings := []string{asPEM, "\ufeff" + strings.ReplaceAll(asPEM, "\n", "\r\n"), b64(der), key.jwk(), `{"keys":[` +
		key.jwk() + `]}`}
	for _, secret := range spellings {
		for name, c := range map[string]struct{ token, reason string }{
			"good":              {key.rs256("k1", good), ""},
			"expired":           {changed("1700000100", "1699999900"), TimestampOutOfTolerance},
			"not yet":           {changed(`"exp"`, `"nbf"`), TimestampOutOfTolerance},
			"another issuer":    {changed(`"i"`, `"j"`), WrongClaim},
			"another audience":  {changed(`"a"`, `"c"`), WrongClaim},
			"another subject":   {changed(`"me"`, `"you"`), WrongClaim},
			"keyed with itself": {hs256(secret, good), NoMatchingSignature},
			"alg none": {jwtOf(`{"alg":"none"}`, good, func(string) []byte { return nil }),
				NoMatchingSignature},
			"not a JWT": {"a.b", NoMatchingSignature},
		} {
			expect(t, name, s.Verify(bearing(c.token), secretsOf(secret), testNow()), c.reason)
		}
	}
	expect(t, "a short shared secret", s.Verify(bearing(hs256("key", good)), secretsOf("key"), testNow()), "")
	expect(t, "half a PEM", s.Verify(bearing(hs256(asPEM[:99], good)), secretsOf(asPEM[:99]), testNow()), InvalidSecret)

	r := post("{}", nil)
	testkit.OK(t, s.Sign(r, []byte("key"), "", testNow()))
	expect(t, "what Sign made", s.Verify(r, secretsOf("key"), testNow()), "")
	if err := s.Sign(r, []byte(asPEM), "", testNow()); err == nil || !strings.Contains(err.Error(), "private key") {
		t.Errorf("got %v", err)
	}
}

func TestGooglePubSub(t *testing.T) {
	key := newIssuer(t)
	shared := `{"kty":"oct","kid":"k1","k":"` + b64url(testKey+testKey) + `"}`
	keys, err := ParseKeySet([]byte(`{"keys":[{"kty":"new"},` + shared + "," + key.jwk() + `]}`))
	testkit.OK(t, err)
	s := declare(t, Declaration{Verification: &Verification{Type: "google-pubsub",
		Claims: map[string]string{"email": "me@x"}}})
	const good = `{"iss":"accounts.google.com","aud":"` + testURL + `","email":"me@x","email_verified":true}`
	for token, reason := range map[string]string{
		key.rs256("k1", good):        "",
		key.rs256("k2", good):        NoMatchingSignature,
		hs256(testKey+testKey, good): NoMatchingSignature,

		key.rs256("k1", strings.Replace(good, "me@x", "you@x", 1)):   WrongClaim,
		key.rs256("k1", strings.Replace(good, "true", "false", 1)):   WrongClaim,
		key.rs256("k1", strings.Replace(good, "s3cret", "other", 1)): WrongClaim,
	} {
		r := bearing(token)
		r.KeySet = keys
		rejection := s.Verify(r, secretsOf(), testNow())
		if expect(t, token, rejection, reason); rejection != nil && strings.Contains(rejection.Detail, "s3cret") {
			t.Errorf("the detail has the URL: %s", rejection.Detail)
		}
	}
}

func TestBasic(t *testing.T) {
	s, own := named(t, "basic"), New(Declaration{Verification: &Verification{Type: "basic"}})
	for _, c := range []struct {
		s                      *Sender
		secret, header, reason string
	}{
		{s, "me:p:ä", "Basic " + b64([]byte("me:p:ä")), ""},
		{s, "me:pw", "basic  " + b64([]byte("me:pw")), ""},
		{s, "me:pw", "Basic " + b64([]byte("you:pw")), NoMatchingSignature},
		{s, "me:pw", "Basic !", NoMatchingSignature},
		{s, "me:pw", "Bearer me:pw", NoMatchingSignature},
		{s, "me:pw", "", MissingHeaders},
		{s, "pw", "Basic " + b64([]byte("pw")), InvalidSecret},
		{own, "pw", "Basic " + b64([]byte("hookwell:pw")), ""},
	} {
		r := post("{}", headers{"authorization": c.header})
		expect(t, c.header, c.s.Verify(r, secretsOf(c.secret), testNow()), c.reason)
	}
}

func TestATokenInTheQueryIsNotExported(t *testing.T) {
	s, r := named(t, "cloudevents"), post("{}", nil)
	r.URL += "&access_token=right"
	expect(t, "right", s.Verify(r, secretsOf("right"), testNow()), "")
	expect(t, "wrong", s.Verify(r, secretsOf("other"), testNow()), NoMatchingSignature)
	if query := s.ExportQuery(r); len(query) != 1 || query[0].Name != "a" {
		t.Errorf("got %v", query)
	}
}
