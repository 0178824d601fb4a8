package sender_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/sender"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

func TestNodeSDKsAgree(t *testing.T) {
	const secret, url = "44782def547aaa06c910c43932b1eb0c", "https://hooks.example.com/in?a=1"
	node := exec.Command(testkit.Need(t, "node"), "testdata/sdks.cjs", secret, url)
	node.Env, node.Stderr = append(os.Environ(), "NODE_PATH="+buildtest.NodeModules(t)), os.Stderr
	output, err := node.Output()
	testkit.OK(t, err)
	var cases []struct {
		Preset, Body string
		Header       map[string]string
		Valid        bool
	}
	testkit.OK(t, json.Unmarshal(output, &cases))
	secrets := func(string) [][]byte { return [][]byte{[]byte(secret)} }
	valid := map[string]int{}
	for _, c := range cases {
		s := sender.New(sender.Declaration{Verification: &sender.Verification{Type: c.Preset, SecretName: "s"}})
		r := &sender.Request{Method: http.MethodPost, URL: url, Header: c.Header, Body: []byte(c.Body)}
		if rejection := s.Verify(r, secrets, time.Now()); (rejection == nil) != c.Valid {
			t.Fatalf("%+v: we say %v", c, rejection)
		}
		if c.Valid {
			valid[c.Preset]++
		}
	}
	for _, preset := range []string{"adyen", "linear", "notion", "twilio"} {
		if valid[preset] < 150 || valid[preset] > 250 {
			t.Errorf("%d of %s's 300 requests are valid", valid[preset], preset)
		}
	}
}
