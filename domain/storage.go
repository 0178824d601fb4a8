package domain

// StorageSet records that the owner gave a key of a package's storage a value. A key may name a person, so Key is its
// keyed digest.
type StorageSet struct {
	fact
	Package string `json:"package"`
	Key     string `json:"key"`
	Bytes   int    `json:"bytes"`
}

// StorageDeleted records that the owner deleted a key of a package's storage. Key is as in StorageSet.
type StorageDeleted struct {
	fact
	Package string `json:"package"`
	Key     string `json:"key"`
}
