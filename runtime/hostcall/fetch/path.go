package fetch

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// A path goes to the server as the guest spelt it, as in browsers and Node. Package url would refuse "/50%/x", and
// would respell "/a^b/c%2Fd" as "/a%5Eb/c/d", which is another resource. So here a URL's Path is never decoded.

var urlPieces = regexp.MustCompile(`^((?:[A-Za-z][\w+.-]*:)?//[^/?#]*|[A-Za-z][\w+.-]*:)?([^?#]*)(\?[^#]*)?`)

// parseReference parses a URL, which may be relative, and leaves out its fragment.
func parseReference(text string) (*url.URL, error) {
	pieces := urlPieces.FindStringSubmatch(text)
	origin, path, query := pieces[1], pieces[2], pieces[3]
	u, err := url.Parse(origin + query)
	if err != nil {
		return nil, err
	}
	// These are the bytes that the URL standard escapes in a path.
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"<>`{}", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	u.Path = escaped.String()
	return u, nil
}

// spell writes a URL of parseReference.
func spell(u *url.URL) string {
	query := url.URL{RawQuery: u.RawQuery, ForceQuery: u.ForceQuery}
	return u.Scheme + "://" + u.Host + u.Path + query.String()
}

// forTransport returns a URL of parseReference in the form in which net/http sends its path unchanged.
func forTransport(u url.URL) *url.URL {
	path := u.Path
	u.RawPath = path
	if u.Path, _ = url.PathUnescape(path); u.EscapedPath() == path {
		return &u
	}
	if u.Opaque = path; strings.HasPrefix(path, "//") { // That would be taken for a host.
		u.Opaque = "//" + u.Host + path
	}
	return &u
}
