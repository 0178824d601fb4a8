package github_test

import (
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/github"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestTheSiteFollowsFromTheAPI(t *testing.T) {
	for api, want := range map[string][2]string{
		"":                                  {"https://github.com", "api.github.com"},
		"https://API.GitHub.com/":           {"https://github.com", "api.github.com"},
		"https://api.acme.ghe.com":          {"https://acme.ghe.com", "api.acme.ghe.com"},
		"https://api.example.com/api/v3/":   {"https://api.example.com", "api.example.com"},
		"https://git.example.com:84/api/v3": {"https://git.example.com:84", "git.example.com:84"},
	} {
		client, err := github.New(github.Config{API: api})
		testkit.OK(t, err)
		if got := [2]string{client.Web(), client.Host()}; got != want || !client.ApprovedBy(want[1:]) || client.ApprovedBy([]string{"github.com"}) {
			t.Errorf("%q gives %v, want %v, approved by that host alone", api, got, want)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, config := range []github.Config{
		{API: "api.example.com"}, {API: "ftp://example.com"}, {API: "https://u:p@example.com"}, {API: "https://example.com?x=1"},
		{API: "https://example.com:99999"}, {ClientID: "id"}, {ClientSecret: "secret"},
	} {
		if _, err := github.New(config); err == nil {
			t.Errorf("%+v was taken", config)
		}
	}
}
