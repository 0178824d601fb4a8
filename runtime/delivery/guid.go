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
