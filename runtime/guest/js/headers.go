package js

import (
	"bytes"
	"errors"
	"fmt"

	"golang.org/x/net/http/httpguts"
)

// headerName gives a name in lower case.
func headerName(c *nativeCall) (any, error) {
	name := c.bytes(0)
	if !httpguts.ValidHeaderFieldName(string(name)) {
		return nil, fmt.Errorf(`"%.200s" is not a valid header name`, name)
	}
	return utf8Text(bytes.ToLower(name)), nil
}

func headerValue(c *nativeCall) (any, error) {
	trimmed := bytes.Trim(c.bytes(0), " \t\r\n")
	if bytes.ContainsAny(trimmed, "\x00\r\n") {
		return nil, errors.New("A header value cannot hold a line break or NUL") //nolint:staticcheck // As JavaScript's are.
	}
	return utf8Text(trimmed), nil
}
