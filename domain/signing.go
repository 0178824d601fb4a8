package domain

// CheckSigningSecrets refuses a release that would sign with a secret which another of the account's packages names, or
// that names one with which another signs. Signing needs no approval, so a package could otherwise have its own requests
// signed, and pass them off to whoever trusts the other's secret.
func (c *Catalog) CheckSigningSecrets(account string, release *Release) error {
	named := release.secretsNamed()
	if len(named) == 0 {
		return nil
	}
	for _, other := range c.Packages.Of(account) {
		if other.Release.KodyID == release.KodyID {
			continue
		}
		for name, otherSigns := range other.Release.secretsNamed() {
			if signs, both := named[name]; both && (signs || otherSigns) {
				return Errorf(CodeConflict, "%s names the secret %s too, and a secret that signs forwards belongs to one package: "+
					"choose another name, and set it to the same value if that is what you mean", other.Release.KodyID, name)
			}
		}
	}
	return nil
}

// secretsNamed returns the secrets that verify the release's requests or sign its forwards, with true for the latter.
func (r *Release) secretsNamed() map[string]bool {
	named := map[string]bool{}
	for i := range r.Webhooks {
		if v := r.Webhooks[i].Verification; v != nil && !named[v.SecretName] {
			named[v.SecretName] = false
		}
		for _, destination := range r.Webhooks[i].Forward {
			named[destination.SigningSecretName] = true
		}
	}
	delete(named, "")
	return named
}
