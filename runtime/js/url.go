package js

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

// maxURLBytes bounds the parser's time, which for an international host name grows with the square of its length.
const maxURLBytes = 32 << 10

var errURLTooLong = fmt.Errorf("a URL may have %d KiB", maxURLBytes>>10)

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

func partsOf(u *whatwg.Url, invalid error) (any, error) {
	if invalid != nil {
		return jsonText("null"), nil
	}
	text, err := json.Marshal(urlParts{
		u.Href(false), u.Protocol(), u.Username(), u.Password(), u.Host(), u.Hostname(), u.Port(), u.Pathname(), u.Search(), u.Hash(),
	})
	return jsonText(text), err
}

func parseURL(c *nativeCall) (any, error) {
	input, base := c.text(0), c.text(1)
	if len(input)+len(base) > maxURLBytes {
		return nil, errURLTooLong
	}
	if c.value(1) == undefined {
		return partsOf(whatwg.Parse(input))
	}
	u, err := whatwg.Parse(base)
	if err == nil {
		u, err = u.Parse(input)
	}
	return partsOf(u, err)
}

func editURL(c *nativeCall) (any, error) {
	href, part, text := c.text(0), c.text(1), c.text(2)
	if len(href)+len(text) > maxURLBytes {
		return nil, errURLTooLong
	}
	u, err := whatwg.Parse(href)
	if err != nil {
		return partsOf(nil, err)
	}
	set, ok := map[string]func(string){
		"protocol": u.SetProtocol, "username": u.SetUsername, "password": u.SetPassword, "host": u.SetHost,
		"hostname": u.SetHostname, "port": u.SetPort, "pathname": u.SetPathname, "search": u.SetSearch, "hash": u.SetHash,
	}[part]
	if !ok {
		return nil, errors.New("a URL has no such part")
	}
	set(text)
	return partsOf(u, nil)
}
