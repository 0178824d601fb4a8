package storage

import "sync"

// Memory is a Backend that lasts as long as the process. The zero value is empty.
type Memory struct {
	ordering, mu sync.Mutex
	values       map[[2]string][]byte
}

// Entries implements Backend.
func (m *Memory) Entries(packageID string) (entries []Entry, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, value := range m.values {
		if name[0] == packageID {
			entries = append(entries, Entry{name[1], len(value)})
		}
	}
	return entries, nil
}

// Value implements Backend.
func (m *Memory) Value(packageID, key string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values[[2]string{packageID, key}], nil
}

// Commit keeps the transaction's changes and ends it.
func (m *Memory) Commit(tx *Tx) {
	// As the writer's lock does, this one makes the backend take changes in the order in which their locks were freed.
	changes := tx.Changes()
	m.ordering.Lock()
	defer m.ordering.Unlock()
	defer tx.Commit(changes, nil)()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil {
		m.values = map[[2]string][]byte{}
	}
	for _, change := range changes {
		if name := [2]string{tx.packageID, change.Key}; change.Delete {
			delete(m.values, name)
		} else {
			m.values[name] = change.Value
		}
	}
}
