package manifest

import (
	"slices"
	"strings"
)

// CORS says which web pages may call a webhook from a browser.
type CORS struct {
	Origins []string `json:"origins"` // each a scheme and a host, with any port, or "*"
}

// Allows reports whether a page of this origin may call. c may be nil.
func (c *CORS) Allows(origin string) bool {
	return c != nil && origin != "" && slices.ContainsFunc(c.Origins, func(allowed string) bool {
		// Browsers leave a default port out.
		scheme, _, _ := strings.Cut(allowed, ":")
		allowed = strings.TrimSuffix(strings.TrimSuffix(allowed, "/"),
			map[string]string{"http": ":80", "https": ":443"}[scheme])
		return allowed == "*" || strings.EqualFold(allowed, origin)
	})
}
