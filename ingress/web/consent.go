package web

// A form that would stop something that works lists those harms, and sends back a digest of the list. If the harms are
// others by then, or the form could not know them, it is refused and comes back with the list as it now is.

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

const consentField = "accept"

var errNoConsent = domain.Errorf(domain.CodeConflict,
	"this would stop something that works. Read the warning, and send the form again to go ahead")

func harmsDigest(harms control.Harms) string {
	digest := sha256.Sum256([]byte(strings.Join(harms, "\n")))
	return hex.EncodeToString(digest[:8])
}

// consent refuses a form that did not show the harms of its change.
func (r *request) consent(plan control.Plan) error {
	found, err := r.Control.Harms(r.ctx, r.caller, plan)
	if err == nil && len(found.Harms) > 0 && r.field(consentField) != harmsDigest(found.Harms) {
		return errNoConsent
	}
	return err
}
