// Package bridge lets package std make host calls, without package hookwell having to import net/http.
package bridge

import "errors"

// Call makes a host call and returns its reply, or ErrAbandoned once abandon is closed. It is nil until the export
// has started.
var Call func(abandon <-chan struct{}, op string, args, body []byte) (meta, replyBody []byte, err error)

// ErrAbandoned says that the caller stopped waiting. The call itself goes on.
var ErrAbandoned = errors.New("the call was abandoned")

// Warm, if it is set, is called before the snapshot.
var Warm func()
