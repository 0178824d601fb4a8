package delivery

import (
	"context"

	"github.com/hookwell/hookwell/domain"
)

func (s *Service) idDigest(handle, id string) string {
	return s.Store.Vault.Digest(handle+" id", []byte(id))
}

func (s *Service) guidDigest(handle, guid string) string {
	return s.Store.Vault.Digest(handle+" guid", []byte(guid))
}

func (s *Service) keyDigest(handle, key string) string {
	return s.Store.Vault.Digest(handle+" key", []byte(key))
}

// DigestsOfID returns what an account's events may have for an id: a sender's, GitHub's or a caller's idempotency key.
// History must be up to date.
func (s *Service) DigestsOfID(account, id string) ([]string, error) {
	handles, err := s.Projections.History.Handles(account)
	digests := make([]string, 0, 3*len(handles))
	for _, handle := range handles {
		digests = append(digests, s.idDigest(handle, id), s.guidDigest(handle, id), s.keyDigest(handle, id))
	}
	return digests, err
}

// HasFromGitHub reports whether a webhook has accepted the delivery with that GUID, whatever became of it since.
func (s *Service) HasFromGitHub(ctx context.Context, handle, guid string) (bool, error) {
	if err := s.Projections.CatchUp(ctx, s.Projections.Ledger); err != nil {
		return false, err
	}
	for _, key := range []string{s.idDigest(handle, guid), s.guidDigest(handle, guid)} {
		known, err := s.Projections.Ledger.Knows(domain.LedgerKey{Handle: handle, Key: key})
		if known || err != nil {
			return known, err
		}
	}
	return false, nil
}
