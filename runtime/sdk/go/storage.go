package hookwell

import "encoding/json"

// Storage is the package's own keys and values. A run's writes are kept only if the run succeeds, and
// runs that use the same keys behave as if one came after the other.
type Storage struct{ host host }

// Storage returns the package's storage.
func (d *Delivery) Storage() Storage { return Storage{d.host} }

type keyArgs struct {
	Key string `json:"key"`
}

type listArgs struct {
	Prefix string `json:"prefix"`
	After  string `json:"after"`
	Limit  int    `json:"limit"`
}

// Get returns the value of a key.
func (s Storage) Get(key string) (value []byte, found bool, err error) {
	meta, value, err := s.host.call("storage.get", keyArgs{key}, nil)
	return value, meta.Get("found").Bool(), err
}

// Set gives a key a value.
func (s Storage) Set(key string, value []byte) error {
	_, _, err := s.host.call("storage.set", keyArgs{key}, value)
	return err
}

// GetJSON decodes the value of a key. If there is none, it leaves into as it is.
func (s Storage) GetJSON(key string, into any) (found bool, err error) {
	value, found, err := s.Get(key)
	if !found {
		return false, err
	}
	return true, json.Unmarshal(value, into)
}

// SetJSON gives a key a value, encoded as JSON.
func (s Storage) SetJSON(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Set(key, encoded)
}

// Delete removes a key, and reports whether it was there.
func (s Storage) Delete(key string) (found bool, err error) {
	meta, _, err := s.host.call("storage.delete", keyArgs{key}, nil)
	return meta.Get("found").Bool(), err
}

// List returns, in byte order, up to limit keys that have a prefix and come after a key. Both may be empty.
func (s Storage) List(prefix, after string, limit int) (keys []string, more bool, err error) {
	meta, _, err := s.host.call("storage.list", listArgs{prefix, after, limit}, nil)
	for _, key := range meta.Get("keys").Elements() {
		keys = append(keys, key.String())
	}
	return keys, meta.Get("more").Bool(), err
}
