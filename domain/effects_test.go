package domain

import (
	"fmt"
	"testing"
)

func TestARunCannotHideAHostBehindOthersOrFillTheLogWithNames(t *testing.T) {
	var e Effects
	for i := range 100 {
		e.AddRequest(fmt.Sprintf("decoy-%d.example.com", i), "*.example.com", nil)
	}
	e.AddRequest("decoy-0.example.com", "*.example.com", nil)
	e.AddRequest("hidden.example.com:8443", "*.example.com", []SecretUse{{Name: "TOKEN", Revision: 7}})
	e.AddRequest("api.example.org", "api.example.org", nil)
	if len(e.Hosts) != MaxNamedHosts+2 || e.Hosts["decoy-0.example.com"] != 2 || e.Hosts["*.example.com"] != 101-MaxNamedHosts {
		t.Errorf("the hosts are %v", e.Hosts)
	}
	for host, want := range map[string]bool{
		"hidden.example.com:8443": true, "api.example.org": true, "api.example.org:443": true, "*.example.org": true,
		"api.example.org:8443": false, "example.com": false, "example.org": false,
	} {
		if e.MayHaveReached(host) != want {
			t.Errorf("%s may have been reached: %t", host, !want)
		}
	}
	if use := e.Secrets[0]; !use.MayHaveReached("hidden.example.com") || use.MayHaveReached("api.example.org") {
		t.Errorf("the secret went to %v", use.Hosts)
	}
}
