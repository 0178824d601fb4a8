package api

import (
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// narrowRoutes has all that a token may call if it is neither an owner's nor an agent's. So a new operation is closed
// to such tokens until it is listed here.
var narrowRoutes = map[domain.TokenKind][]Route{
	domain.AuditorToken: {ListEvents, StreamEvents, AuditKey, Checkpoint, ExportLog},
	domain.ListenToken:  {Listen, AnswerListen},
}

// checkRoute refuses an operation that the caller's kind of token does not open.
func checkRoute(caller control.Caller, route Route) error {
	if slices.ContainsFunc(narrowRoutes[caller.Kind], func(open Route) bool { return open.Name() == route.Name() }) {
		return nil
	}
	return caller.MustManage()
}
