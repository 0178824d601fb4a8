package control

import (
	"context"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/projections/audit"
)

// ReceiptRequest names a delivery, and the parts of it whose commitments are to be opened.
type ReceiptRequest struct {
	ID string `json:"id"`
	// SHA256 has the hash, in hex, of what the caller says that each part was.
	SHA256 map[domain.Part]string `json:"sha256,omitempty"`
}

// Receipt proves one of the account's deliveries. It opens a commitment only for content that matches, and needs
// nothing of the vault for that but its key, so it also can when the content has expired or been erased.
func (c *AuditService) Receipt(ctx context.Context, caller Caller, in ReceiptRequest) (audit.Receipt, error) {
	// An answer confirms a guess at a body, which is a way to read one.
	if err := caller.mustOwn("open a commitment"); err != nil && len(in.SHA256) > 0 {
		return audit.Receipt{}, err
	}
	delivery, err := c.findDelivery(ctx, caller, in.ID)
	if err != nil {
		return audit.Receipt{}, err
	}
	events, err := c.config.Projections.History.Evidence(delivery)
	if err != nil {
		return audit.Receipt{}, err
	}
	openings, err := c.open(events, in.SHA256)
	if err != nil {
		return audit.Receipt{}, err
	}
	published, err := c.config.Projections.History.Published(delivery.PackageID, audit.Versions(events))
	if err != nil {
		return audit.Receipt{}, err
	}
	signer, err := c.freshSigner(ctx)
	if err != nil {
		return audit.Receipt{}, err
	}
	receipt, err := audit.NewReceipt(signer, events, published)
	receipt.Openings = openings
	return receipt, err
}

func (c *AuditService) open(events []*domain.Event, hashes map[domain.Part]string) (all []audit.Opening, _ error) {
	for _, part := range slices.Sorted(maps.Keys(hashes)) {
		if part != domain.PartBody && part != domain.PartResult && part != domain.PartWrites {
			return nil, domain.Invalid("%.40q has no commitment: the parts are body, result and writes", part)
		}
		hash, err := hex.DecodeString(hashes[part])
		if err != nil || len(hash) != len(domain.Hash{}) {
			return nil, domain.Invalid("the SHA-256 of the %s must be 64 hex digits", part)
		}
		openings, err := audit.Open(c.config.Store.Vault, events, part, domain.Hash(hash))
		if err != nil {
			return nil, err
		}
		all = append(all, openings...)
	}
	return all, nil
}
