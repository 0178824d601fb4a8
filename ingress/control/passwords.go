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

// hashPassword returns what the vault keeps of a new password.
func (c *LoginService) hashPassword(ctx context.Context, password string) (row []byte, err error) {
	if length := utf8.RuneCountInString(password); length < MinPasswordLength || length > MaxPasswordLength {
		return nil, domain.Invalid("a password has from %d to %d characters, and this has %d", MinPasswordLength, MaxPasswordLength, length)
	}
	hash := newPasswordHash()
	if hash.Key, err = c.hasher.key(ctx, password, hash); err != nil {
		return nil, err
	}
	return json.Marshal(hash)
}

// setPassword ends the account's sessions and its link, and returns the account as it then is.
func (w change) setPassword(account *domain.Account, hash []byte) *domain.Account {
	w.SetCredential(eventstore.PasswordHash(account.ID), hash)
	w.DeleteCredential(eventstore.SetupLink(account.ID))
	w.Append(account.ID, w.caller.Actor, &domain.PasswordSet{})
	return w.Accounts.ByID(account.ID)
}

// replacePassword returns a Login under a user's new password.
func (c *LoginService) replacePassword(ctx context.Context, caller Caller, in NewPassword) (login Login, err error) {
	hash, err := c.hashPassword(ctx, in.Password)
	if err != nil {
		return login, err
	}
	err = c.change(ctx, caller, func(w change) error {
		account, err := findUser(w.Catalog, in.Name)
		if err == nil {
			login = c.loginOf(w.setPassword(account, hash))
		}
		return err
	})
	return login, err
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
	_, err := c.replacePassword(ctx, caller, in)
	return None{}, err
}

// ChangePassword replaces the caller's password, given the present one, and ends the account's sessions.
func (c *LoginService) ChangePassword(ctx context.Context, caller Caller, present Attempt, next string) (Login, error) {
	if err := caller.mustOwn("change the password"); err != nil {
		return Login{}, err
	}
	if !caller.Account.PasswordSetAt.IsZero() {
		present.Name = caller.Account.Name
		if _, err := c.check(ctx, present); domain.CodeOf(err) == domain.CodeUnauthorized {
			return Login{}, domain.Invalid("the current password is wrong")
		} else if err != nil {
			return Login{}, err
		}
	}
	return c.replacePassword(ctx, caller, NewPassword{caller.Account.Name, next})
}
