package domain_test

import (
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
)

func TestParseHostNormalises(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff API.Example.com.\r\n": "api.example.com",
		"example.com:0443":            "example.com:443",
		"*.Example.com:8443":          "*.example.com:8443",
		"https://API.example.com/":    "api.example.com",
		"http://127.0.0.1:9000":       "127.0.0.1:9000",
		"bücher.example":              "xn--bcher-kva.example",
		"my_service":                  "my_service",
		"[::1]":                       "::1",
		"fd00::":                      "fd00::",
		"[0:0::1]:80":                 "[::1]:80",
		"::ffff:10.0.0.1":             "10.0.0.1",
	} {
		if got, err := domain.ParseHost(text); got != want || err != nil {
			t.Errorf("ParseHost(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseHostNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"": "write it like", "*": "write it like", "a.*.com": "write it like", "10.0.0.0/8": "write it like",
		"2130706433": "write it like", "0x7f.1": "write it like", "a b": "write it like", "a..b": "write it like",
		"*.com": "two labels", "*.10.0.0.1": "two labels", "fe80::1%eth0": "zone",
		"a.com:0": "port", "a.com:65536": "port", "a.com:": "port", "a.com:http": "port",
		"https://a.com/v1": "so write a.com",
	} {
		if got, err := domain.ParseHost(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseHost(%q) = %q, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestHostMatches(t *testing.T) {
	hosts := []string{"a.com", "*.b.com", "c.com:8443", "::1", "[fd00::1]:80"}
	for _, c := range []struct {
		name string
		port uint16
		want bool
	}{
		{"a.com", 1, true}, {"x.a.com", 443, false}, {"a.com.evil.com", 443, false},
		{"x.y.b.com", 443, true}, {"b.com", 443, false}, {"evilb.com", 443, false},
		{"c.com", 8443, true}, {"c.com", 443, false},
		{"::1", 9, true}, {"fd00::1", 80, true}, {"fd00::1", 81, false},
	} {
		if got := domain.HostMatches(hosts, c.name, c.port); got != c.want {
			t.Errorf("HostMatches(%s, %d) = %v", c.name, c.port, got)
		}
	}
}

func FuzzParseHost(f *testing.F) {
	for _, seed := range []string{"*.Example.com:80", "[::1]:1", "https://bücher.example/"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if host, err := domain.ParseHost(text); err == nil {
			if again, err := domain.ParseHost(host); again != host {
				t.Fatalf("%q gave %q, and that gave %q, %v", text, host, again, err)
			}
		}
	})
}
