package sender

import (
	"strings"

	"github.com/hookwell/hookwell/domain/content"
)

// Request is a request as its sender made it.
type Request struct {
	Method string
	URL    string            // the public URL as the sender saw it, with its raw query
	Header map[string]string // lower-case names, repeats joined with ", "
	Body   []byte
	// KeySet is what Sender.KeySetURL serves. The caller fetches it, since this package does no I/O.
	KeySet *KeySet
	// SecretNumber is set by Verify: 1 if the secret's current value verified the request, 2 if its previous one did,
	// and 0 if no secret did.
	SecretNumber int

	content content.Body
	isRead  bool
}

// Content returns what the body means. It is read at the first call, and again only if Body has been replaced.
func (r *Request) Content() *content.Body {
	raw := r.content.Raw
	isSameBody := len(raw) == len(r.Body) && (len(raw) == 0 || &raw[0] == &r.Body[0])
	if !r.isRead || !isSameBody {
		r.content, r.isRead = content.Read(r.Header["content-type"], r.Body), true
	}
	return &r.content
}

// Query returns the fields of the URL's query.
func (r *Request) Query() content.Fields {
	_, raw, _ := strings.Cut(r.URL, "?")
	return content.Query(raw)
}
