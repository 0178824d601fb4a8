package withsecrets_test

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/eventstore"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
)

const token, hole = "xoxb-the-real-token", "{{secret:chat}}"

// announcer posts an issue's title to a chat service.
func announcer(t *testing.T, chat *service) *build.Package {
	return script(t, fmt.Sprintf(`export default async function ({ request }) {
  const answer = await fetch(%q, {
    method: 'POST',
    headers: { authorization: 'Bearer {{secret:chat}}', 'content-type': 'application/json' },
    body: JSON.stringify({ text: request.json.title }),
  })
  return answer.json()
}`, chat.URL))
}

// sendsToken reports whether a package's Authorization header reaches the service filled.
func sendsToken(hook servertest.Hook, chat *service) bool {
	hook.Post("", `{"title": "hello"}`)
	return chat.got().Header.Get("Authorization") == "Bearer "+token
}

func TestAStrangersTitleGetsNoSecretAndBreaksNoRelay(t *testing.T) {
	s, chat := servertest.Start(t), newService(t, `{"ok":true}`)
	hook := open(s, announcer(t, chat), "relay", chat.host)
	setSecret(s, "chat", token)
	servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "chat", Host: chat.host})
	for title, advice := range map[string]string{
		hole:              "with: hookwell secret approve chat " + chat.host + " --in field:text --package relay",
		"{{secret:nope}}": "with: hookwell secret set nope && hookwell secret approve nope",
	} {
		answer, got := hook.Post("", fmt.Sprintf(`{"title": %q}`, title)), chat.got()
		if answer.Status != http.StatusOK || got.body != fmt.Sprintf(`{"text":%q}`, title) {
			t.Errorf("the answer is %+v, and the channel got %s", answer, got.body)
		}
		contains(t, got.Header.Get("Authorization"), token)
		contains(t, lastRun(s).Logs, advice)
	}
	var many strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&many, "{{secret:n%d}}", i)
	}
	hook.Post("", fmt.Sprintf(`{"title": %q}`, many.String()))
	if run := lastRun(s); run.Failure != "" || len(run.Logs) > 2000 {
		t.Errorf("the failure is %q, and the log has %d bytes", run.Failure, len(run.Logs))
	}
}

func TestAnApprovalCoversOnlyThePackagesThatItNamed(t *testing.T) {
	s, chat := servertest.Start(t), newService(t, "{}")
	built := announcer(t, chat)
	mine := open(s, built, "mine", chat.host)
	setSecret(s, "chat", token)
	approve := control.SecretHost{Name: "chat", Host: chat.host}
	contains(t, fmt.Sprint(servertest.Do(s, api.ApproveSecretHost, approve).Approvals), chat.host+", in headers, from mine")

	theirs := open(s, built, "theirs")
	allowed := servertest.Do(s, api.AllowHost, control.PackageHost{Package: "theirs", Host: "127.0.0.1"})
	contains(t, fmt.Sprint(allowed.UncoveredSecrets), "chat "+chat.host)
	if !sendsToken(mine, chat) || sendsToken(theirs, chat) {
		t.Error("the package that was allowed later must not have the token, and the first must")
	}
	approve.Packages = []string{"theirs"}
	if servertest.Do(s, api.ApproveSecretHost, approve); !sendsToken(theirs, chat) {
		t.Error("naming the package did not cover it")
	}
	if servertest.Do(s, api.RevokeSecretHost, approve); sendsToken(theirs, chat) || !sendsToken(mine, chat) {
		t.Error("revoking for one package must end its approval and no other")
	}
	servertest.Do(s, api.RemovePackage, control.PackageRemoval{Package: "mine"})
	if sendsToken(open(s, built, "mine", chat.host), chat) {
		t.Error("a new package inherits the approval of one that had its name")
	}
}

func TestAValueTooShortToScrubStaysInTheVault(t *testing.T) {
	s, chat := servertest.Start(t), newService(t, `{"ok":true}`)
	hook := open(s, announcer(t, chat), "relay", chat.host)
	approve := control.SecretHost{Name: "chat", Host: chat.host}
	setSecret(s, "chat", "true")
	refuses(s, api.ApproveSecretHost, approve, "hookwell var set")
	refuses(s, api.ExposeSecret, control.SecretPackage{Name: "chat", Package: "relay"}, "hookwell var set")
	contains(t, hook.Post("", "{}").Body, `{"ok":true}`)

	setSecret(s, "chat", token)
	servertest.Do(s, api.ApproveSecretHost, approve)
	refuses(s, api.SetSecret, control.NewSecret{Name: "chat", Value: "true"}, "hookwell var set")
}

func TestAnApprovalOfFormat1CoversThePackagesAllowedAtTheUpgrade(t *testing.T) {
	s, chat := servertest.Start(t), newService(t, "{}")
	built := announcer(t, chat)
	setSecret(s, "chat", token)
	testkit.OK(t, s.Store.Submit(func(tx *eventstore.Tx) error {
		tx.Append(s.Operator.ID, "local", &domain.SecretHostApproved{Name: "chat", Host: chat.host})
		return nil
	}))
	before := open(s, built, "before", chat.host)
	s.Restart()
	later := open(s, built, "later", chat.host)
	upgraded, events := servertest.Do(s, api.ListSecrets, control.None{}), s.Store.Log.Durable()

	s.Restart()
	if s.Store.Log.Durable() != events {
		t.Error("the approval was upgraded again")
	}
	servertest.Do(s, api.Rebuild, control.RebuildOptions{})
	if rebuilt := servertest.Do(s, api.ListSecrets, control.None{}); !reflect.DeepEqual(rebuilt, upgraded) {
		t.Errorf("a rebuild makes %+v of %+v", rebuilt, upgraded)
	}
	if !sendsToken(before, chat) || sendsToken(later, chat) {
		t.Error("only the package that was allowed at the upgrade may have the token")
	}
	before.Post("", fmt.Sprintf(`{"title": %q}`, hole))
	contains(t, chat.got().body, hole)
}
