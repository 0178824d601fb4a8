package domain

import (
	"cmp"
	"fmt"
	"hash"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Effects says where a run's requests went, and with which secrets. A run that made none and had none has the zero value.
type Effects struct {
	// Hosts counts the requests that got a connection, each redirect among them. A host has its port unless that is
	// the scheme's default.
	Hosts map[string]int `json:"hosts,omitempty"`
	// Secrets are in the order of their revisions.
	Secrets []SecretUse `json:"secrets,omitempty"`
}

// SecretUse is one value of a secret that a run sent or held.
type SecretUse struct {
	Name string `json:"name"`
	// Revision is the position of the event that set the value.
	Revision uint64 `json:"revision"`
	// Hosts are those to which the server sent it, in order.
	Hosts []string `json:"hosts,omitempty"`
	// Exposed says that it was in the run's environment, so the code could send it to any of the run's hosts.
	Exposed bool `json:"exposed,omitzero"`
	// Signed says that the server signed a forward with it, which does not send the value.
	Signed bool `json:"signed,omitzero"`
}

// MaxNamedHosts bounds the hosts that a run's event names. Under a wildcard the code chooses the names, and the log is
// never erased, so further ones are counted under the wildcard that allowed them.
const MaxNamedHosts = 16

// AddRequest counts a request that carried some secrets to a host. allowedAs is the allowed host that covers it.
func (e *Effects) AddRequest(host, allowedAs string, carried []SecretUse) {
	if e.Hosts == nil {
		e.Hosts = map[string]int{}
	}
	if e.Hosts[host] == 0 && len(e.Hosts) >= MaxNamedHosts {
		host = allowedAs
	}
	e.Hosts[host]++
	for _, secret := range carried {
		use := e.use(secret.Name, secret.Revision)
		if i, has := slices.BinarySearch(use.Hosts, host); !has {
			use.Hosts = slices.Insert(use.Hosts, i, host)
		}
	}
}

// MaskHost counts a host's requests under another name, since its own may not be in the log.
func (e *Effects) MaskHost(host, mask string) {
	count := e.Hosts[host]
	delete(e.Hosts, host)
	e.Hosts[mask] += count
	for i, secret := range e.Secrets {
		if at := slices.Index(secret.Hosts, host); at >= 0 {
			secret.Hosts[at] = mask
			slices.Sort(secret.Hosts)
			e.Secrets[i].Hosts = slices.Compact(secret.Hosts)
		}
	}
}

// AddExposed records that a secret was in the run's environment.
func (e *Effects) AddExposed(name string, revision uint64) { e.use(name, revision).Exposed = true }

// AddSigned records that a forward was signed with a secret.
func (e *Effects) AddSigned(name string, revision uint64) { e.use(name, revision).Signed = true }

func (e *Effects) use(name string, revision uint64) *SecretUse {
	wanted := SecretUse{Name: name, Revision: revision}
	i, has := slices.BinarySearchFunc(e.Secrets, wanted, func(a, b SecretUse) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Name, b.Name))
	})
	if !has {
		e.Secrets = slices.Insert(e.Secrets, i, wanted)
	}
	return &e.Secrets[i]
}

// MayHaveReached reports whether the run reached a host, as ParseHost returns it, or a wildcard that covers it.
func (e *Effects) MayHaveReached(host string) bool { return mayInclude(maps.Keys(e.Hosts), host) }

// MayHaveReached reports the same of the requests that carried the secret.
func (s SecretUse) MayHaveReached(host string) bool { return mayInclude(slices.Values(s.Hosts), host) }

func mayInclude(reached iter.Seq[string], host string) bool {
	_, port := splitHost(host)
	for other := range reached {
		name, otherPort := splitHost(other)
		// Without a port, a name stands for its scheme's default, and a wildcard for any.
		defaultOnly := otherPort == "" && !strings.HasPrefix(name, "*.")
		if HostsOverlap(other, host) && (!defaultOnly || port == "" || port == "443" || port == "80") {
			return true
		}
	}
	return false
}

// EffectsOf returns the effects that an event records, or nil if it is of a type that has none.
func EffectsOf(data EventData) *Effects {
	if run, has := data.(interface{ effects() *Effects }); has {
		return run.effects()
	}
	return nil
}

func (e *Effects) effects() *Effects { return e }

// SpellWrite hashes one of a run's storage writes, as a part of the text that its commitment is to. The writes come in
// the byte order of their keys.
func SpellWrite(to hash.Hash, key string, value []byte, deleted bool) {
	if deleted {
		fmt.Fprintf(to, "delete %d\n%s\n", len(key), key)
		return
	}
	fmt.Fprintf(to, "set %d %d\n%s\n", len(key), len(value), key)
	to.Write(value)
	to.Write([]byte("\n"))
}
