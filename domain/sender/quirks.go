package sender

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain/content"
)

// A quirk is the code for a sender that signs something other than the URL and body as they arrive.
type quirk struct {
	// views returns the request with the URL and body that the template is to see; several if senders differ.
	views func(Request) ([]Request, *Rejection)
	// prepare changes an outgoing request before it is signed. It may be nil.
	prepare func(*Request)
}

// giteaViews: of a form or a GET's query, Gitea signs the decoded payload alone. Any other field of a form would be
// unsigned text that reaches the export, so there may be none.
func giteaViews(r Request) ([]Request, *Rejection) {
	if body := r.Content(); body.FormType != "" {
		if body.FormType != content.URLEncoded || len(body.Form) != 1 || body.Form[0].Name != "payload" {
			return nil, reject(NoMatchingSignature, "a form from Gitea has one field, payload, and this one does not")
		}
		r.Body = body.JSON
	} else if r.Method == http.MethodGet && len(r.Body) == 0 {
		r.Body = []byte(queryField("payload").read(&r))
	}
	return []Request{r}, nil
}

// hubspotViews: HubSpot decodes these escapes, and no others, before it signs the URL.
func hubspotViews(r Request) ([]Request, *Rejection) {
	if strings.Contains(r.URL, "%") {
		r.URL = strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
			"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";").Replace(r.URL)
	}
	return []Request{r}, nil
}

const twilioBodyDigest = "bodySHA256"

// twilioViews: Twilio signs a form's sorted fields, and any other body through a digest in the URL. It is not
// consistent about the URL's port, so its SDKs try with and without.
func twilioViews(r Request) ([]Request, *Rejection) {
	switch digest := queryField(twilioBodyDigest).read(&r); {
	case digest != "":
		if !strings.EqualFold(digest, hexSHA256(r.Body)) {
			return nil, reject(NoMatchingSignature, "the body does not match the URL's %s", twilioBodyDigest)
		}
		r.Body = nil
	case r.Content().FormType == content.URLEncoded:
		_, form := r.Content().Form.ByName()
		r.Body = nil
		for _, name := range slices.Sorted(maps.Keys(form)) {
			slices.Sort(form[name])
			for _, value := range slices.Compact(form[name]) {
				r.Body = append(append(r.Body, name...), value...)
			}
		}
	case len(r.Body) > 0:
		return nil, reject(NoMatchingSignature, "the body is not a form and the URL has no %s, so nothing signs the body",
			twilioBodyDigest)
	}
	other := r
	other.URL = togglePort(r.URL)
	return []Request{r, other}, nil
}

func twilioPrepare(r *Request) {
	if len(r.Body) == 0 || r.Content().FormType == content.URLEncoded || queryField(twilioBodyDigest).read(r) != "" {
		return
	}
	joiner := "?"
	if strings.Contains(r.URL, "?") {
		joiner = "&"
	}
	r.URL += joiner + twilioBodyDigest + "=" + hexSHA256(r.Body)
}

// togglePort drops a URL's port, or adds the default one, and leaves every other byte as it is.
func togglePort(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return rawURL
	}
	host := u.Host + ":443"
	if u.Port() != "" {
		host = strings.TrimSuffix(u.Host, ":"+u.Port())
	} else if u.Scheme == "http" {
		host = u.Host + ":80"
	}
	return strings.Replace(rawURL, "//"+u.Host, "//"+host, 1)
}

func hexSHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
