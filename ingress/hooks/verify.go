package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/domain/sender"
)

// verify checks the request as it was sent and then, if it is compressed, as inflated. It returns it inflated.
func (r *request) verify() (*sender.Request, *sender.Rejection, error) {
	now := r.Store.Now()
	r.sent.SecretNumber = 0 // it may have been verified for a declaration that is no longer live
	if url := r.sender.KeySetURL(); url != "" {
		if rejection := r.getKeySet(url); rejection != nil {
			return &r.sent, rejection, nil
		}
	}
	rejection := r.sender.Verify(&r.sent, r.secrets, now)
	encoding := r.sent.Header["content-encoding"]
	if !strings.EqualFold(encoding, "gzip") && !strings.EqualFold(encoding, "x-gzip") {
		return &r.sent, rejection, nil
	}
	inflated := r.sent
	var err error
	if inflated.Body, err = r.inflate(); err == nil && rejection != nil {
		rejection = r.sender.Verify(&inflated, r.secrets, now)
	}
	return &inflated, rejection, err
}

// getKeySet gives the request the keys for its JWT. Keys that cannot be had are no fault of the sender's, so that is
// a 503, which it will retry.
func (r *request) getKeySet(url string) *sender.Rejection {
	keyID, hasJWT := r.sender.KeyID(&r.sent)
	pkg := r.Catalog.Package(r.route.Mint.Package)
	if !hasJWT || pkg == nil {
		return nil
	}
	var err error
	if r.sent.KeySet, err = r.keySets.get(pkg, url, keyID, r.Store.Now()); err != nil {
		detail := fmt.Sprintf("cannot get the JWKS: %.300s", err)
		return &sender.Rejection{Reason: keySetUnavailable, Detail: detail, Status: http.StatusServiceUnavailable}
	}
	return nil
}

// refuse records and answers what the sender package rejected.
func (r *request) refuse(rejection *sender.Rejection) (answer, error) {
	a := invalidSignature
	switch {
	case rejection.Status == http.StatusServiceUnavailable:
		_, _ = r.reject(unavailable, rejection.Reason, rejection.Detail) // a 429 in its place might not be retried
		return unavailable, nil
	case rejection.Status == http.StatusBadRequest:
		a = invalidChallenge
	case r.sender.WantsBasic():
		a = a.with("www-authenticate", `Basic realm="webhook", charset="UTF-8"`)
	}
	return r.reject(a, rejection.Reason, rejection.Detail)
}

// payload returns what the export may see. That is never a credential: not a token that the request carries, and not
// the URL's secret, which an agent could read back from a log or a result, and which GitHub, for one, quotes in its
// first delivery.
func (r *request) payload(plain *sender.Request) domain.Payload {
	secret := r.address.Secret
	headers := r.sender.ExportHeaders(plain)
	maps.DeleteFunc(headers, func(_, value string) bool { return strings.Contains(value, secret) })
	query := r.sender.ExportQuery(plain)
	for i := range query {
		query[i].Name = strings.ReplaceAll(query[i].Name, secret, scrub.Mask)
		query[i].Value = strings.ReplaceAll(query[i].Value, secret, scrub.Mask)
	}
	if token := r.sender.TokenInBody(plain); token != "" || bytes.Contains(plain.Body, []byte(secret)) {
		masked := *plain
		masked.Body = bytes.ReplaceAll(plain.Body, []byte(secret), []byte(scrub.Mask))
		if token != "" {
			masked.Body = bytes.ReplaceAll(masked.Body, []byte(token), []byte(`"`+scrub.Mask+`"`))
		}
		plain = &masked
	}
	return domain.PayloadOf(plain.Method, headers, query, plain.Content())
}

// secrets implements sender.Secrets.
func (r *request) secrets(name string) (values [][]byte) {
	secret := r.Catalog.Secret(r.route.Mint.Account, r.route.Mint.SecretName(name))
	if secret == nil {
		return nil
	}
	r.secretName = secret.Name
	for _, revision := range secret.ValidRevisions(r.Store.Now()) {
		value, found, err := r.Catalog.SecretValue(revision)
		if r.secretErr = errors.Join(r.secretErr, err); found && err == nil {
			r.revisions[len(values)] = revision
			values = append(values, value)
		}
	}
	return values
}
