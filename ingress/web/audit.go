package web

import "github.com/hookwell/hookwell/ingress/control"

type auditView struct {
	control.Events
	// TokenNames are by id, for the tokens that still exist and have one.
	TokenNames map[string]string
}

func auditPage(r *request) (err error) {
	v := auditView{TokenNames: map[string]string{}}
	if v.Events, err = r.Control.Audit.ListActions(r.ctx, r.caller, control.ActionQuery{Type: r.FormValue("type"), Cursor: r.FormValue("cursor")}); err != nil {
		return err
	}
	tokens, err := r.Control.Tokens.List(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	for _, token := range tokens.Tokens {
		v.TokenNames[token.ID] = token.Name
	}
	return r.show("audit", v)
}
