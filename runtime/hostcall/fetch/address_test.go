package fetch

import (
	"net/netip"
	"strings"
	"testing"
)

// These tests judge addresses and dial none.

func permits(r route, addr string) error {
	return r.permits(netip.AddrPortFrom(netip.MustParseAddr(addr), 443))
}

func TestAnAddressThatIsNotPublicMustBeAllowedItself(t *testing.T) {
	byName := route{packageName: "app", hosts: []string{"example.com", "localhost", "10.0.0.1:80"}}
	for addr := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1
		169.254.169.254 100.64.0.1 100.100.100.200 168.63.129.16 192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255
		:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:169.254.169.254 fe80::1%eth0 fd00:ec2::254 fec0::1 ff02::1
		64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1`) {
		if err := permits(byName, addr); err == nil || !strings.Contains(err.Error(), "hookwell package allow app ") {
			t.Errorf("%s: %v", addr, err)
		}
		itself := netip.MustParseAddr(addr).Unmap().WithZone("").String()
		if err := permits(route{hosts: []string{itself}}, addr); err != nil {
			t.Errorf("%s, allowed itself: %v", addr, err)
		}
	}
	for addr := range strings.FieldsSeq("1.1.1.1 172.32.0.1 100.128.0.1 ::ffff:1.1.1.1 2606:4700::1 64:ff9b::1.1.1.1") {
		if err := permits(byName, addr); err != nil {
			t.Errorf("%s: %v", addr, err)
		}
	}
}

func TestASecretInClearTextStaysOnTheLocalNetwork(t *testing.T) {
	r := route{hosts: []string{"1.1.1.1", "10.0.0.1", "::1"}, clearSecret: true}
	if err := permits(r, "1.1.1.1"); err == nil || !strings.Contains(err.Error(), "use https") {
		t.Errorf("a public address: %v", err)
	}
	if permits(r, "10.0.0.1") != nil || permits(r, "::1") != nil {
		t.Error("an allowed local address was refused")
	}
}
