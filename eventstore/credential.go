package eventstore

import "github.com/hookwell/hookwell/eventstore/kv"

// Credential names a value in the vault that proves who someone is.
type Credential struct{ key kv.Key }

// SecretValue is one revision of a secret, or of a variable. Tying the value to its revision means that a catalog
// that lags never pairs a new value with the approvals of an old secret.
func SecretValue(revision uint64) Credential {
	return Credential{erasableKey("secret").Number(revision)}
}

// URLSecret is the secret of a mint's current URL. Of the previous URL there is only a digest.
func URLSecret(handle string) Credential { return Credential{erasableKey("url").Text(handle)} }

// PasswordHash is the hash of an account's password.
func PasswordHash(account string) Credential {
	return Credential{erasableKey("password").Text(account)}
}

// SetupLink is an account's one-time link.
func SetupLink(account string) Credential { return Credential{erasableKey("link").Text(account)} }

// IntegrationToken is the OAuth token of one of an account's integrations.
func IntegrationToken(account, name string) Credential {
	return Credential{erasableKey("integration").Text(account, name)}
}

// SetCredential stores a credential's value, in place of any earlier one.
func (tx *Tx) SetCredential(c Credential, value []byte) { tx.putErasable(c.key, value) }

// DeleteCredential deletes a credential, if it is stored.
func (tx *Tx) DeleteCredential(c Credential) { tx.Rows().Delete(c.key) }

// Credential returns a credential's value.
func (v *Vault) Credential(c Credential) (value []byte, found bool, err error) {
	return v.getErasable(c.key)
}
