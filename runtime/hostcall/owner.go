package hostcall

import "github.com/hookwell/hookwell/runtime/hostcall/storage"

// Storage returns the packages' storage, for an owner to look at.
func (c *Calls) Storage() *storage.Store { return c.storage }

// Correct makes an owner's change to a package's storage in a transaction like a run's, so that neither can undo the
// other. The Writes are staged and released as a run's are.
func (c *Calls) Correct(packageID string, change func(*storage.Tx) error) (*Writes, error) {
	tx := c.storage.Begin(packageID)
	if err := change(tx); err != nil {
		tx.Abort()
		return nil, err
	}
	return c.seal(packageID, tx, tx.Changes()), nil
}
