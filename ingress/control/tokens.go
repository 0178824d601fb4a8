package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/hookwell/hookwell/domain"
)

const (
	maxTokens         = 100
	maxTokenNameBytes = 100
	tokenDigestScope  = "token"
)

// TokenService manages tokens, and says who has one.
type TokenService struct{ *core }

// Authenticate returns who holds a token of any kind but a worker's.
func (c *TokenService) Authenticate(token string) (Caller, error) {
	caller, err := c.tokenHolder(token)
	if err == nil && caller.Kind == domain.WorkerToken {
		return Caller{}, caller.MustManage()
	}
	return caller, err
}

func (c *TokenService) tokenHolder(token string) (Caller, error) {
	digest := c.config.Store.Vault.Digest(tokenDigestScope, []byte(token))
	return read(c.core, func(catalog *domain.Catalog) (Caller, error) {
		found := catalog.Tokens.Named("", digest)
		if found == nil {
			return Caller{}, domain.ErrBadToken
		}
		return Caller{catalog.Accounts.ByID(found.Account), found.ID, found.Kind, found.TokenScope}, nil
	})
}

// NewToken describes a token to create. Kind defaults to owner.
type NewToken struct {
	Name string           `json:"name,omitempty"`
	Kind domain.TokenKind `json:"kind,omitempty"`
	// Listen is the webhook of a listen token, as PKG/NAME.
	Listen string `json:"listen,omitempty"`
}

// TokenInfo describes a token. Token is set only by CreateToken: it is not stored.
type TokenInfo struct {
	Token     string           `json:"token,omitempty"`
	ID        string           `json:"id"`
	Name      string           `json:"name"`
	Kind      domain.TokenKind `json:"kind"`
	Listen    string           `json:"listen,omitempty"`
	CreatedAt time.Time        `json:"created_at"`
}

// Create issues a token.
func (c *TokenService) Create(ctx context.Context, caller Caller, in NewToken) (TokenInfo, error) {
	err := caller.mustOwn("create tokens")
	if in.Listen != "" {
		if in.Kind = cmp.Or(in.Kind, domain.ListenToken); in.Kind != domain.ListenToken {
			return TokenInfo{}, domain.Invalid("only a listen token is for one webhook")
		}
	}
	switch in.Kind {
	case "":
		in.Kind = domain.OwnerToken
	case domain.OwnerToken, domain.AgentToken, domain.AuditorToken, domain.ListenToken:
	case domain.WorkerToken:
		err = caller.mustOperate("create a worker token")
	default:
		return TokenInfo{}, domain.Invalid("a token's kind is owner, agent, auditor, listen or worker, not %.20q", in.Kind)
	}
	if err != nil {
		return TokenInfo{}, err
	}
	if len(in.Name) > maxTokenNameBytes {
		return TokenInfo{}, domain.Invalid("a token's name may have %d bytes", maxTokenNameBytes)
	}
	info := TokenInfo{Token: "hwt_" + strings.ToLower(rand.Text()+rand.Text()), ID: newID("tok"), Name: in.Name, Kind: in.Kind}
	if in.Kind == domain.WorkerToken {
		if info.Token, err = c.workerToken(info.Token); err != nil {
			return TokenInfo{}, err
		}
	}
	digest := c.config.Store.Vault.Digest(tokenDigestScope, []byte(info.Token))
	err = c.change(ctx, caller, func(w change) error {
		if len(tokensOf(w.Catalog, caller.Account)) >= maxTokens {
			return domain.Invalid("an account may have %d tokens: revoke one with `hookwell token revoke`", maxTokens)
		}
		created := &domain.TokenCreated{Token: info.ID, Name: in.Name, Kind: in.Kind, Digest: digest}
		if in.Kind == domain.ListenToken {
			if created.TokenScope, err = listenScope(w.Catalog, caller, in.Listen); err != nil {
				return err
			}
		}
		info.Listen, info.CreatedAt = scopeText(w.Catalog, created.TokenScope), w.record(created).Time
		return nil
	})
	return info, err
}

func tokensOf(catalog *domain.Catalog, account *domain.Account) []*domain.Token {
	return slices.DeleteFunc(catalog.Tokens.Of(""), func(t *domain.Token) bool { return t.Account != account.ID })
}

// Tokens lists tokens, oldest first.
type Tokens struct {
	Tokens []TokenInfo `json:"tokens"`
}

// List returns the account's tokens.
func (c *TokenService) List(_ context.Context, caller Caller, _ None) (Tokens, error) {
	if err := caller.mustOwn("list tokens"); err != nil {
		return Tokens{}, err
	}
	return read(c.core, func(catalog *domain.Catalog) (Tokens, error) {
		out := Tokens{[]TokenInfo{}}
		for _, t := range tokensOf(catalog, caller.Account) {
			out.Tokens = append(out.Tokens, TokenInfo{
				ID: t.ID, Name: t.Name, Kind: t.Kind, Listen: scopeText(catalog, t.TokenScope), CreatedAt: t.CreatedAt,
			})
		}
		slices.SortFunc(out.Tokens, func(a, b TokenInfo) int { return a.CreatedAt.Compare(b.CreatedAt) })
		return out, nil
	})
}

// TokenRef names a token by its id.
type TokenRef struct {
	ID string `json:"id"`
}

// Revoke ends a token at once.
func (c *TokenService) Revoke(ctx context.Context, caller Caller, in TokenRef) (None, error) {
	if err := caller.mustOwn("revoke tokens"); err != nil {
		return None{}, err
	}
	return None{}, c.change(ctx, caller, func(w change) error {
		if token := w.Tokens.ByID(in.ID); token == nil || token.Account != caller.Account.ID {
			// The argument is not quoted back: it may be the token itself.
			return domain.NotFound("no token has that id: see `hookwell token list`")
		}
		w.record(&domain.TokenRevoked{Token: in.ID})
		return nil
	})
}
