// Package bridge lets package std make host calls, without package hookwell having to import net/http.
package bridge

// Call makes a host call and returns its reply. It is nil until the export has started.
var Call func(op string, args, body []byte) (meta, replyBody []byte, err error)
