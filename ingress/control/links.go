package control

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// SetupPath, followed by a token, is the page that a one-time link opens.
const SetupPath = "/setup/"

const (
	linkLifetime    = 24 * time.Hour
	linkDigestScope = "link"
	// linkActor tells, in the audit log, a password that was chosen without the old one.
	linkActor = "link"
)

var errLink = domain.NotFound("this link has been used, has expired or has been replaced: the operator gets a new one with `hookwell user passwd NAME --link`")

// link is what the vault has of an account's one-time link. An account has at most one.
type link struct {
	Digest  string    `json:"digest"`
	Expires time.Time `json:"expires"`
	// SignIn links open a session and ask for no password.
	SignIn bool `json:"sign_in"`
}

func (c *core) issueLink(w change, account *domain.Account, signIn bool) (url string) {
	token := account.ID + "-" + strings.ToLower(rand.Text())
	row, _ := json.Marshal(link{c.config.Store.Vault.Digest(linkDigestScope, []byte(token)), w.Now().Add(linkLifetime), signIn}) // cannot fail
	w.SetCredential(eventstore.SetupLink(account.ID), row)
	return c.config.AdminOrigin() + SetupPath + token
}

// Invite returns a new link at which a user chooses a password. The present password works until then.
func (c *LoginService) Invite(ctx context.Context, caller Caller, in UserRef) (info UserInfo, err error) {
	if err := caller.mustOperate("make a set-up link"); err != nil {
		return info, err
	}
	err = c.change(ctx, caller, func(w change) error {
		account, err := findUser(w.Catalog, in.Name)
		if err == nil {
			info = c.userInfo(w, account)
			info.SetupURL = c.issueLink(w, account, false)
		}
		return err
	})
	return info, err
}

// SignInLink returns a link that signs the caller in once. It is for a scratch server, which needs no password.
func (c *LoginService) SignInLink(ctx context.Context, caller Caller) (url string, err error) {
	if err := caller.mustOperate("make a sign-in link"); err != nil {
		return "", err
	}
	err = c.change(ctx, caller, func(w change) error {
		url = c.issueLink(w, caller.Account, true)
		return nil
	})
	return url, err
}

// Invitation is what a one-time link offers.
type Invitation struct {
	Account       *domain.Account
	NeedsPassword bool
}

// OpenLink describes a link without spending it, since chat programs and browsers fetch links unasked.
func (c *LoginService) OpenLink(token string) (Invitation, error) {
	id, _, _ := strings.Cut(token, "-")
	account := c.account(id)
	if account == nil {
		return Invitation{}, errLink
	}
	row, found, err := c.config.Store.Vault.Credential(eventstore.SetupLink(id))
	var stored link
	if found && err == nil {
		err = json.Unmarshal(row, &stored)
	}
	if err != nil {
		return Invitation{}, err
	}
	digest := c.config.Store.Vault.Digest(linkDigestScope, []byte(token))
	if subtle.ConstantTimeCompare([]byte(digest), []byte(stored.Digest)) != 1 || c.config.Store.Now().After(stored.Expires) {
		return Invitation{}, errLink
	}
	return Invitation{account, !stored.SignIn}, nil
}

// UseLink spends a link, and sets the password if the link asks for one.
func (c *LoginService) UseLink(ctx context.Context, token, password string) (login Login, err error) {
	c.spending.Lock()
	defer c.spending.Unlock()
	invitation, err := c.OpenLink(token)
	if err != nil {
		return Login{}, err
	}
	if invitation.NeedsPassword {
		return c.setPassword(ctx, invitation.Account, linkActor, password)
	}
	return c.loginOf(invitation.Account), c.submit(ctx, func(tx *eventstore.Tx, _ *projections.WriterState) error {
		tx.DeleteCredential(eventstore.SetupLink(invitation.Account.ID))
		return nil
	})
}
