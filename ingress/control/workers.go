package control

import (
	"context"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

var errNoWorkerToken = domain.Errorf(domain.CodeUnauthorized, "the token is wrong or revoked: make one with `hookwell token create --worker`")

// AuthenticateWorker returns the id of a worker token. No other kind of token takes runs.
func (c *Control) AuthenticateWorker(token string) (id string, err error) {
	caller, err := c.tokenHolder(token)
	if err != nil || caller.Kind != domain.WorkerToken {
		return "", errNoWorkerToken
	}
	return caller.Actor, nil
}

// workerToken adds to a token what a worker needs to tell this server from a false one.
func (c *Control) workerToken(token string) (string, error) {
	return fleet.WorkerToken(token, c.config.Store.Vault.DeriveKey(fleet.KeyPurpose))
}

// Workers is the state of the fleet.
type Workers struct {
	// Enabled is false on a server that runs exports itself.
	Enabled bool `json:"enabled"`
	fleet.Status
}

// ListWorkers returns the workers that have joined.
func (c *Control) ListWorkers(_ context.Context, caller Caller, _ None) (Workers, error) {
	if err := caller.mustOperate("list workers"); err != nil {
		return Workers{}, err
	}
	if c.config.Fleet != nil {
		return Workers{true, c.config.Fleet.Status()}, nil
	}
	return Workers{}, nil
}
