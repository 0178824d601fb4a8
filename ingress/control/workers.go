package control

import (
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/executor/fleet"
)

var errNoWorkerToken = domain.Errorf(domain.CodeUnauthorized, "the token is wrong or revoked: make one with `hookwell token create --worker`")

// AuthenticateWorker returns the id of a worker token. No other kind of token takes runs.
func (c *TokenService) AuthenticateWorker(token string) (id string, err error) {
	caller, err := c.tokenHolder(token)
	if err != nil || caller.Kind != domain.WorkerToken {
		return "", errNoWorkerToken
	}
	return caller.Actor, nil
}

// workerToken adds to a token what a worker needs to tell this server from a false one.
func (c *TokenService) workerToken(token string) (string, error) {
	return fleet.WorkerToken(token, c.config.Store.Vault.DeriveKey(fleet.KeyPurpose))
}
