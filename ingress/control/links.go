package control

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net/netip"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
)

// SetupPath, followed by a token, is the page that a one-time link opens.
const SetupPath = "/setup/"

const (
	linkLifetime    = 24 * time.Hour
	linkDigestScope = "link"
)

var errLink = domain.NotFound("this link has been used, has expired or has been replaced: the operator gets a new one with `hookwell user passwd NAME --link`")

// link is what the vault has of an account's one-time link. An account has at most one.
type link struct {
	Digest  string    `json:"digest"`
	Expires time.Time `json:"expires"`
	// SignIn links open a session and ask for no password.
	SignIn bool `json:"sign_in"`
	// Recorded is false for a link from format 1, which had no event for one. It gets its event when it is used.
	Recorded bool `json:"recorded"`
}

func (l link) event(account *domain.Account) *domain.SetupLinkIssued {
	return &domain.SetupLinkIssued{Name: account.Name, Expires: l.Expires, SignIn: l.SignIn}
}

func (c *core) issueLink(w change, account *domain.Account, signIn bool) (url string) {
	token := account.ID + "-" + strings.ToLower(rand.Text())
	issued := link{c.config.Store.Vault.Digest(linkDigestScope, []byte(token)), w.Now().Add(linkLifetime), signIn, true}
	row, _ := json.Marshal(issued) // cannot fail
	w.Append(account.ID, w.caller.Actor, issued.event(account))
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
	account, stored, err := c.findLink(token)
	return Invitation{account, !stored.SignIn}, err
}

func (c *LoginService) findLink(token string) (account *domain.Account, stored link, err error) {
	id, _, _ := strings.Cut(token, "-")
	if account = c.account(id); account == nil {
		return nil, stored, errLink
	}
	row, found, err := c.config.Store.Vault.Credential(eventstore.SetupLink(id))
	if found && err == nil {
		err = json.Unmarshal(row, &stored)
	}
	if err != nil {
		return nil, stored, err
	}
	digest := c.config.Store.Vault.Digest(linkDigestScope, []byte(token))
	if subtle.ConstantTimeCompare([]byte(digest), []byte(stored.Digest)) != 1 || c.config.Store.Now().After(stored.Expires) {
		return nil, stored, errLink
	}
	return account, stored, nil
}

// UseLink spends a link and signs in whoever has it. It sets the password if the link asks for one.
func (c *LoginService) UseLink(ctx context.Context, token, password string, from netip.Addr) (Login, error) {
	c.spending.Lock()
	defer c.spending.Unlock()
	account, stored, err := c.findLink(token)
	if err != nil {
		return Login{}, err
	}
	var hash []byte
	if !stored.SignIn {
		if hash, err = c.hashPassword(ctx, password); err != nil {
			return Login{}, err
		}
	}
	err = c.change(ctx, Caller{Account: account, Actor: domain.LinkActor, Kind: domain.OwnerToken}, func(w change) error {
		if !stored.Recorded {
			w.Append(account.ID, "", stored.event(account))
		}
		w.record(&domain.SignedIn{Address: addressText(from)})
		if w.DeleteCredential(eventstore.SetupLink(account.ID)); !stored.SignIn {
			account = w.setPassword(account, hash)
		}
		return nil
	})
	return c.loginOf(account), err
}
