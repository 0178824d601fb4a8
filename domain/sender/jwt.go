package sender

import (
	"bytes"
	"cmp"
	"crypto/sha512"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	jose "github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// jwtLeeway allows for the difference between an issuer's clock and ours.
const jwtLeeway = time.Minute

// jwtRules is what a JWT's claims must be.
type jwtRules struct {
	keySetURL string
	issuers   []string
	audience  string
	// audienceIsURL is for a sender whose default audience is the URL that it calls.
	audienceIsURL bool
	claims        map[string]string
	// needsClaim is one that the manifest must give, since the issuer signs tokens for strangers too.
	needsClaim string
	// bodyDigest names the claim that holds the body's SHA-256 in hex.
	bodyDigest string
}

// with returns the rules as a manifest changes them.
func (j jwtRules) with(v Verification) *jwtRules {
	j.keySetURL, j.audience = cmp.Or(v.JWKSURL, j.keySetURL), cmp.Or(v.Audience, j.audience)
	if v.Issuer != "" {
		j.issuers = []string{v.Issuer}
	}
	claims := map[string]string{}
	maps.Copy(claims, j.claims)
	maps.Copy(claims, v.Claims)
	j.claims = claims
	return &j
}

// KeySet is the public signing keys of a JWKS.
type KeySet struct{ keys []jose.JSONWebKey }

// ParseKeySet reads a JWKS. As RFC 7517 asks, it skips the keys that it cannot use.
func ParseKeySet(document []byte) (*KeySet, error) {
	var listed struct {
		Keys []jsontext.Value `json:"keys"`
	}
	_ = json.Unmarshal(document, &listed) // then it has no keys
	set := &KeySet{}
	for _, text := range listed.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			set.keys = append(set.keys, key)
		}
	}
	if len(set.keys) == 0 {
		return nil, errors.New("it is not a JWKS with a public signing key")
	}
	return set, nil
}

// Has reports whether the set has a key that a token with this key id may have been signed with.
func (k *KeySet) Has(keyID string) bool { return len(k.candidates(keyID)) > 0 }

func (k *KeySet) candidates(keyID string) (keys []jose.JSONWebKey) {
	if k == nil {
		return nil
	}
	for _, key := range k.keys {
		if mayBeIt := keyID == "" || key.KeyID == "" || key.KeyID == keyID; mayBeIt &&
			len(keys) < maxPublicKeySignatures {
			keys = append(keys, key)
		}
	}
	return keys
}

// KeySetURL is the JWKS that verifies requests, or "".
func (s *Sender) KeySetURL() string {
	if len(s.schemes) == 0 || s.schemes[0].jwt == nil {
		return ""
	}
	return s.schemes[0].jwt.keySetURL
}

// KeyID returns the key id that a request's JWT names. Without a JWT, there is no need to fetch the KeySetURL.
func (s *Sender) KeyID(r *Request) (keyID string, hasJWT bool) {
	token := s.schemes[0].parseJWT(s.schemes[0].signature.read(r))
	if token == nil {
		return "", false
	}
	return token.Headers[0].KeyID, true
}

func (s *scheme) parseJWT(value string) *jwt.JSONWebToken {
	text, _ := s.cutPrefix(value)
	// go-jose holds each algorithm to its own type of key, so a public key never serves as an HMAC's.
	token, err := jwt.ParseSigned(text, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512,
		jose.EdDSA, jose.HS256, jose.HS384, jose.HS512,
	})
	if err != nil {
		return nil
	}
	return token
}

// jwtKeys reads a secret as a JWKS, a JWK, a public key or a certificate, and only failing those as a shared secret.
func jwtKeys(secret []byte) *KeySet {
	text := bytes.TrimSpace(bytes.TrimPrefix(secret, []byte("\ufeff")))
	if bytes.HasPrefix(text, []byte("{")) {
		set, err := ParseKeySet(text)
		if err != nil {
			set, _ = ParseKeySet(slices.Concat([]byte(`{"keys":[`), text, []byte("]}")))
		}
		return set
	}
	der := decode(base64Text, string(bytes.Join(bytes.Fields(text), nil)))
	if block, _ := pem.Decode(text); block != nil {
		der = block.Bytes
	}
	var key any
	if public, err := x509.ParsePKIXPublicKey(der); err == nil {
		key = public
	} else if public, err := x509.ParsePKCS1PublicKey(der); err == nil {
		key = public
	} else if certificate, err := x509.ParseCertificate(der); err == nil {
		key = certificate.PublicKey
	} else if len(text) == 0 || bytes.Contains(text, []byte("-----BEGIN")) {
		return nil
	} else {
		// go-jose refuses a key that is shorter than its hash, which senders allow. HMAC itself pads a key with zeros,
		// so doing that here changes no signature.
		key = append(slices.Clone(secret), make([]byte, max(0, sha512.Size-len(secret)))...)
	}
	return &KeySet{[]jose.JSONWebKey{{Key: key}}}
}

// verifyJWT also returns the secret whose key signed the token, unless that key is from the key set.
func (s *scheme) verifyJWT(r *Request, value string, secrets [][]byte, now *time.Time) ([]byte, *Rejection) {
	name := s.signature[0].name
	token := s.parseJWT(value)
	if token == nil {
		return nil, reject(NoMatchingSignature, "%s holds no signed JWT", name)
	}
	anyKey := s.jwt.keySetURL != ""
	for i, secret := range append([][]byte{nil}, secrets...) {
		set := r.KeySet
		if i > 0 {
			set = jwtKeys(secret)
			anyKey = anyKey || set != nil
		}
		for _, key := range set.candidates(token.Headers[0].KeyID) {
			var standard jwt.Claims
			var all map[string]any
			suits := key.Algorithm == "" || key.Algorithm == token.Headers[0].Algorithm
			if suits && token.Claims(key.Key, &standard, &all) == nil {
				return secret, s.jwt.check(r, &standard, all, now)
			}
		}
	}
	if !anyKey {
		return nil, reject(InvalidSecret, "is not a public key, a certificate, a JWK or a shared secret")
	}
	return nil, reject(NoMatchingSignature, "no key verifies the JWT in %s", name)
}

func (j *jwtRules) audienceOf(r *Request) string {
	if j.audience == "" && j.audienceIsURL {
		return r.URL
	}
	return j.audience
}

func (j *jwtRules) check(r *Request, standard *jwt.Claims, all map[string]any, now *time.Time) *Rejection {
	switch audience := j.audienceOf(r); {
	case now != nil && standard.ValidateWithLeeway(jwt.Expected{Time: *now}, jwtLeeway) != nil:
		return reject(TimestampOutOfTolerance, "by this server's clock, the JWT has expired or is not valid yet")
	case j.issuers != nil && !slices.Contains(j.issuers, standard.Issuer):
		return reject(WrongClaim, "the JWT's issuer is not %s", j.issuers[0])
	case audience != "" && !standard.Audience.Contains(audience):
		return reject(WrongClaim, "the JWT's audience is not %s", cmp.Or(j.audience, "the webhook's URL"))
	case j.bodyDigest != "" && !strings.EqualFold(claimText(all[j.bodyDigest]), hexSHA256(r.Body)):
		return reject(NoMatchingSignature, "the body does not match the JWT's claim %s", j.bodyDigest)
	}
	for _, name := range slices.Sorted(maps.Keys(j.claims)) {
		if claimText(all[name]) != j.claims[name] {
			return reject(WrongClaim, "the JWT's claim %s is not %s", name, j.claims[name])
		}
	}
	return nil
}

func claimText(claim any) string {
	switch claim := claim.(type) {
	case string:
		return claim
	case bool:
		return strconv.FormatBool(claim)
	case float64:
		return strconv.FormatFloat(claim, 'f', -1, 64)
	}
	return ""
}

// sign makes a token, which takes a shared secret.
func (j *jwtRules) sign(r *Request, secret []byte, now time.Time) (token string, ok bool) {
	set := jwtKeys(secret)
	if set == nil || j.keySetURL != "" {
		return "", false
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: set.keys[0].Key},
		new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", false
	}
	claims := map[string]any{"iat": now.Unix(), "exp": now.Unix() + defaultToleranceSeconds}
	if j.issuers != nil {
		claims["iss"] = j.issuers[0]
	}
	if audience := j.audienceOf(r); audience != "" {
		claims["aud"] = audience
	}
	if j.bodyDigest != "" {
		claims[j.bodyDigest] = hexSHA256(r.Body)
	}
	for name, value := range j.claims {
		claims[name] = value
	}
	token, err = jwt.Signed(signer).Claims(claims).Serialize()
	return token, err == nil
}
