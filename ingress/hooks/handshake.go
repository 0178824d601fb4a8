package hooks

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/manifest"
	"github.com/hookwell/hookwell/domain/sender"
)

// The reasons for the rejections that only ingress can find.
const (
	keySetUnavailable = "key-set-unavailable"
	secretShared      = "secret-shared"
)

// answerHandshake records a handshake, and keeps any secret that it brought.
func (r *request) answerHandshake(reply *sender.Answer) (answer, error) {
	if other := r.couldForge(); other != "" {
		return r.reject(invalidSignature, secretShared, "the challenge's answer could pass for a signature at "+other+
			", which has the same secret; give each a secret of its own")
	}
	if r.secretErr != nil {
		return answer{}, r.secretErr
	}
	err := r.Deliveries.Record(r.route, &domain.HandshakeAnswered{
		Target: r.route.Mint.Target, Bytes: len(r.sent.Body), Status: reply.Status, Signed: reply.Signed,
	})
	if err == nil && reply.Secret != nil {
		err = r.KeepSecret(r.route.Mint, reply.Secret)
	}
	return answer{status: reply.Status, header: reply.Header, body: reply.Body}, err
}

// couldForge names a webhook of the account at which this one's answer to a challenge could pass for a signature.
func (r *request) couldForge() (name string) {
	signing := r.sender.ChallengeSecretNames()
	if len(signing) == 0 {
		return ""
	}
	r.Catalog.Read(func(catalog *domain.Catalog) {
		for _, pkg := range catalog.Packages.Of(r.route.Mint.Account) {
			for i := range pkg.Release.Webhooks {
				other := &pkg.Release.Webhooks[i]
				secretName := verifyingSecret(other, catalog.Mints.Named(pkg.ID, other.Name))
				sharesSecret := slices.Contains(signing, secretName)
				if sharesSecret && r.sender.CouldForge(r.senderOf(pkg.ID, pkg.Release, other), secretName) {
					name = pkg.Release.KodyID + "/" + other.Name
					return
				}
			}
		}
	})
	return name
}

// verifyingSecret names the stored secret that would verify a webhook's requests. mint may be nil.
func verifyingSecret(w *manifest.Webhook, mint *domain.Mint) string {
	switch {
	case w.Verification == nil:
		return ""
	case mint == nil:
		return w.Verification.SecretName
	}
	return mint.SecretName(w.Verification.SecretName)
}

// refuseMethod answers 405 whether or not there is room to record it, as a URL that does not work is answered.
func (r *request) refuseMethod() (answer, error) {
	method, allowed := "another method", strings.Join(r.sender.Methods(), ", ")
	// The log quotes nothing that a caller made up.
	if slices.Contains(commonMethods, r.sent.Method) {
		method = r.sent.Method
	}
	detail := fmt.Sprintf(`the request came by %s, and the webhook takes %s; see "challenge", "methods" and "cors" `+
		"in the manifest", method, allowed)
	if r.sender.Answers(r.sent.Method) {
		detail = fmt.Sprintf("the request came by %s, and is not the sender's handshake", method)
	}
	refused := methodsOnly(allowed)
	_, _ = r.reject(refused, refused.code, detail)
	return refused, nil
}

var commonMethods = []string{
	http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
	http.MethodOptions,
}

// isPreflight reports whether a browser is asking, for a page, whether it may call a webhook that has "cors".
func (r *request) isPreflight() bool {
	return r.sent.Method == http.MethodOptions && r.route.Webhook.CORS != nil &&
		r.c.Get("Access-Control-Request-Method") != ""
}

// answerPreflight records only a refusal: a page would otherwise leave two rows for each delivery.
func (r *request) answerPreflight() (answer, error) {
	switch {
	case !r.route.Webhook.CORS.Allows(r.c.Get("Origin")):
		return r.reject(originNotAllowed, originNotAllowed.code,
			"a browser asked for a page whose origin is not in cors.origins")
	case !r.sender.Takes(r.c.Get("Access-Control-Request-Method")):
		return r.refuseMethod()
	}
	return answer{status: http.StatusNoContent, header: map[string]string{
		"access-control-allow-methods": strings.Join(r.sender.Methods(), ", "),
		// The webhook's "headers" decide which of these an export sees.
		"access-control-allow-headers": cmp.Or(r.c.Get("Access-Control-Request-Headers"), "content-type"),
		"access-control-max-age":       "600",
	}}, nil
}

// withCORS lets a page of an allowed origin read an answer.
func (r *request) withCORS(a answer) answer {
	if r.route.Webhook.CORS == nil || !r.route.Webhook.CORS.Allows(r.c.Get("Origin")) {
		return a
	}
	header := map[string]string{
		"access-control-allow-origin": r.c.Get("Origin"), "vary": "Origin",
		"access-control-expose-headers": "Retry-After, Idempotent-Replayed",
	}
	maps.Copy(header, a.header)
	a.header = header
	return a
}
