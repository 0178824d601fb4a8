package storage

// An owner who only looks takes no lock, and so neither waits for a run nor holds one up.

// Browse returns up to limit committed keys that have the prefix and come after a key, and whether there are more.
func (s *Store) Browse(packageID, prefix, after string, limit int) (entries []Entry, more bool, err error) {
	sp, err := s.open(packageID)
	if err != nil {
		return nil, false, err
	}
	defer s.close(sp)
	defer sp.awaitDurable()
	keys := sp.keys(prefix, after, limit+1)
	for _, key := range keys[:min(limit, len(keys))] {
		entries = append(entries, Entry{key, max(sp.size(key), 0)})
	}
	return entries, len(keys) > limit, nil
}

// Peek returns a key's committed value.
func (s *Store) Peek(packageID, key string) (value []byte, found bool, err error) {
	sp, err := s.open(packageID)
	if err != nil {
		return nil, false, err
	}
	defer s.close(sp)
	defer sp.awaitDurable()
	value, found, err = sp.value(s.backend, key)
	if deletedMeanwhile := err != nil && sp.size(key) < 0; deletedMeanwhile {
		return nil, false, nil
	}
	return value, found, err
}

func (sp *space) awaitDurable() {
	if latest := sp.latestBatch(); latest != nil {
		latest.Wait()
	}
}
