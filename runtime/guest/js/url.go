package js

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// The parser cannot be interrupted, and its time grows with the square of the authority's length and of the number
// of path segments.
const (
	maxURLBytes       = 32 << 10
	maxAuthorityBytes = 1 << 10
	maxURLSlashes     = 2048
	fuelPerURLByte    = 64
)

var errURLTooLong = fmt.Errorf("a URL may have %d KiB, %d slashes, and %d bytes of host and credentials", maxURLBytes>>10, maxURLSlashes, maxAuthorityBytes)

// admitURLs charges for parsing texts, unless one is over a limit.
func (c *nativeCall) admitURLs(texts ...string) error {
	for _, text := range texts {
		path := text[:strings.IndexAny(text+"?", "?#")]
		opaque := strings.HasPrefix(text, "data:") && strings.IndexFunc(text[len("data:"):], unicode.IsLetter) == 0
		if len(text) > maxURLBytes || !opaque && !isCheapToParse(path) {
			return errURLTooLong
		}
		c.in.Spend(len(text) * fuelPerURLByte)
	}
	return nil
}

func isCheapToParse(path string) bool {
	// However a URL is spelt, its authority is in one of the first two pieces between slashes.
	pieces := 0
	for piece := range strings.SplitSeq(path, "/") {
		if strings.TrimFunc(piece, func(r rune) bool { return r <= ' ' || r == '\\' }) != "" {
			pieces++
		}
		if pieces <= 2 && len(piece) > maxAuthorityBytes {
			return false
		}
	}
	return strings.Count(path, "/")+strings.Count(path, `\`) <= maxURLSlashes
}

// urlParts is URLParts of the prelude.
type urlParts struct {
	Href     string `json:"href"`
	Protocol string `json:"protocol"`
	Username string `json:"username"`
	Password string `json:"password"`
	Host     string `json:"host"`
	Hostname string `json:"hostname"`
	Port     string `json:"port"`
	Pathname string `json:"pathname"`
	Search   string `json:"search"`
	Hash     string `json:"hash"`
}

func partsOf(u *whatwg.Url, invalid error) *urlParts {
	if invalid != nil {
		return nil
	}
	return &urlParts{
		u.Href(false), u.Protocol(), u.Username(), u.Password(), u.Host(), u.Hostname(), u.Port(), u.Pathname(), u.Search(), u.Hash(),
	}
}

// result gives null for a URL that is invalid.
func (u *urlParts) result() (any, error) {
	text, err := json.Marshal(u)
	return jsonText(text), err
}

// url parses the first argument, against the second if there is one. It returns nil for a URL that is invalid.
func (c *nativeCall) url() (*urlParts, error) {
	input, base := c.text(0), c.text(1)
	if err := c.admitURLs(input, base); err != nil {
		return nil, err
	}
	if c.value(1) == undefined {
		if plain, ok := plainURL(input); ok {
			return &plain, nil
		}
		return partsOf(whatwg.Parse(input)), nil
	}
	if plain, ok := plainURL(base); ok && strings.HasPrefix(input, "/") && !strings.HasPrefix(input, "//") {
		if plain, ok = plainURL(plain.Protocol + "//" + plain.Host + input); ok {
			return &plain, nil
		}
	}
	u, err := whatwg.Parse(base)
	if err == nil {
		u, err = u.Parse(input)
	}
	return partsOf(u, err), nil
}

func parseURL(c *nativeCall) (any, error) {
	u, err := c.url()
	if err != nil {
		return nil, err
	}
	return u.result()
}

func hrefOf(c *nativeCall) (any, error) {
	u, err := c.url()
	if u == nil {
		return undefined, err
	}
	return utf8Text(u.Href), nil
}

func editURL(c *nativeCall) (any, error) {
	href, part, text := c.text(0), c.text(1), c.text(2)
	// The new part is judged where it will stand. As a path, its "?" and "#" end nothing.
	inPlace := map[string]string{"search": "?", "hash": "#", "pathname": "x://x/"}[part] + strings.NewReplacer("?", "_", "#", "_").Replace(text)
	if err := c.admitURLs(href, strings.Replace(inPlace, "data:", "data_", 1)); err != nil {
		return nil, err
	}
	if part == "search" && !strings.HasPrefix(text, "?") && !strings.Contains(href, "#") {
		before, _, _ := strings.Cut(href, "?")
		if plain, ok := plainURL(before + "?" + text); ok {
			return plain.result()
		}
	}
	u, err := whatwg.Parse(href)
	if err != nil {
		return null, nil //nolint:nilerr // The prelude keeps the URL as it was.
	}
	set, ok := map[string]func(string){
		"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword, "host": u.SetHost,
		"hostname": u.SetHostname, "port": u.SetPort, "pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
	}[part]
	if !ok {
		return nil, errors.New("a URL has no such part")
	}
	set(text)
	return partsOf(u, nil).result()
}
