package js_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestWebAPIsAgreeWithNode(t *testing.T) {
	source, err := os.ReadFile("testdata/webapis.js")
	testkit.OK(t, err)
	node := exec.Command(testkit.Need(t, "node"), "--input-type=module")
	node.Stdin = strings.NewReader(string(source) + "\nconsole.log(JSON.stringify(await run()))")
	node.Stderr = os.Stderr
	reference, err := node.Output()
	testkit.OK(t, err)

	outcome := runSource(t, string(source), "")
	var got, want map[string]any
	testkit.OK(t, json.Unmarshal(reference, &want))
	if json.Unmarshal(outcome.Result, &got) != nil {
		t.Fatal(describe(outcome))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-Node +Hookwell)\n%s", diff)
	}
}
