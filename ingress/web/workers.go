package web

import "github.com/hookwell/hookwell/ingress/control"

func workersPage(r *request) error {
	workers, err := r.Control.Server.Workers(r.ctx, r.caller, control.None{})
	if err != nil {
		return err
	}
	return r.show("workers", workers)
}
