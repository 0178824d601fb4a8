package control

import (
	"context"
	"crypto/subtle"
	"sync/atomic"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/projections"
)

// The length of a password, in characters.
const (
	MinPasswordLength = 10
	MaxPasswordLength = 256
)

// maxHashQueue bounds the passwords that wait for the hasher.
const maxHashQueue = 64

// passwordHash is an argon2id hash with its cost, so that the cost of new ones can be raised.
type passwordHash struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Salt      []byte `json:"salt"`
	Key       []byte `json:"key"`
}

func newPasswordHash() passwordHash {
	salt := random32()
	return passwordHash{Passes: 2, MemoryKiB: 19 << 10, Salt: salt[:]}
}

// hasher hashes one password at a time, so that a flood of sign-ins takes one core and one buffer from ingress.
type hasher struct {
	turn    chan struct{}
	waiting atomic.Int32
}

func (h *hasher) key(ctx context.Context, password string, like passwordHash) ([]byte, error) {
	defer h.waiting.Add(-1)
	if h.waiting.Add(1) > maxHashQueue {
		return nil, domain.Errorf(domain.CodeUnavailable, "the server is busy with other sign-ins: try again in a moment")
	}
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// Keyboards differ in how they compose an accented letter.
	return argon2.IDKey(norm.NFC.Bytes([]byte(password)), like.Salt, like.Passes, like.MemoryKiB, 1, 32), nil
}

// isPassword does the same work whether or not the account exists and has a password.
func (c *LoginService) isPassword(ctx context.Context, account *domain.Account, password string) (bool, error) {
	stored := newPasswordHash()
	if account != nil {
		row, found, err := c.config.Store.Vault.Credential(eventstore.PasswordHash(account.ID))
		if found && err == nil {
			err = json.Unmarshal(row, &stored)
		}
		if err != nil {
			return false, err
		}
	}
	key, err := c.hasher.key(ctx, password, stored)
	return err == nil && subtle.ConstantTimeCompare(key, stored.Key) == 1, err
}

// setPassword ends the account's sessions and its link, and returns a Login under the new password.
func (c *LoginService) setPassword(ctx context.Context, account *domain.Account, actor, password string) (login Login, err error) {
	if length := utf8.RuneCountInString(password); length < MinPasswordLength || length > MaxPasswordLength {
		return login, domain.Invalid("a password has from %d to %d characters, and this has %d", MinPasswordLength, MaxPasswordLength, length)
	}
	hash := newPasswordHash()
	if hash.Key, err = c.hasher.key(ctx, password, hash); err != nil {
		return login, err
	}
	row, err := json.Marshal(hash)
	if err != nil {
		return login, err
	}
	err = c.submit(ctx, func(tx *eventstore.Tx, state *projections.WriterState) error {
		if state.Catalog.Accounts.ByID(account.ID) == nil {
			return domain.NotFound("the user %s has been removed", account.Name)
		}
		tx.SetCredential(eventstore.PasswordHash(account.ID), row)
		tx.DeleteCredential(eventstore.SetupLink(account.ID))
		tx.Append(account.ID, actor, &domain.PasswordSet{})
		account = state.Catalog.Accounts.ByID(account.ID)
		return nil
	})
	return c.loginOf(account), err
}

// NewPassword is a user's next password.
type NewPassword struct {
	Name     string `json:"name"`
	Password string `json:"password"`
}

// SetPassword replaces any user's password, and ends their sessions.
func (c *LoginService) SetPassword(ctx context.Context, caller Caller, in NewPassword) (None, error) {
	if err := caller.mustOperate("set a user's password"); err != nil {
		return None{}, err
	}
	account, err := read(c.core, func(catalog *domain.Catalog) (*domain.Account, error) { return findUser(catalog, in.Name) })
	if err == nil {
		_, err = c.setPassword(ctx, account, caller.Actor, in.Password)
	}
	return None{}, err
}

// ChangePassword replaces the caller's password, given the present one, and ends the account's sessions.
func (c *LoginService) ChangePassword(ctx context.Context, caller Caller, present Attempt, next string) (Login, error) {
	if err := caller.mustOwn("change the password"); err != nil {
		return Login{}, err
	}
	if !caller.Account.PasswordSetAt.IsZero() {
		present.Name = caller.Account.Name
		if _, err := c.SignIn(ctx, present); domain.CodeOf(err) == domain.CodeUnauthorized {
			return Login{}, domain.Invalid("the current password is wrong")
		} else if err != nil {
			return Login{}, err
		}
	}
	return c.setPassword(ctx, caller.Account, caller.Actor, next)
}
