package web

import (
	"context"
	"fmt"
	"strconv"
	"time"
)

// changePatience is how long one request waits for a change. A page is refreshed after that in any case, since
// not all that it shows is in the log.
const changePatience = 10 * time.Second

// awaitChange answers, with the position to ask with next, once the account has an event after the one asked with.
func awaitChange(r *request) error {
	after, _ := strconv.ParseUint(r.FormValue("after"), 10, 64) // without one, it answers at once
	ctx, cancel := context.WithTimeout(r.ctx, changePatience)
	defer cancel()
	r.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, err := fmt.Fprint(r.w, r.Control.Audit.AwaitChange(ctx, r.caller, after))
	return err
}
