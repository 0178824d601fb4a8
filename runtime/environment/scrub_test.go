package environment

import (
	"strings"
	"testing"

	"github.com/hookwell/hookwell/runtime/executor"
)

func TestNoPartOfASecretSurvivesWhereADetailWasCut(t *testing.T) {
	const secret, trace = "sk-live-0123456789abcdef", "\n    at hook (src/hook.ts:1:2)"
	exposed := Environment{Secrets: map[string]string{"KEY": secret}}
	for shift := range len(secret) {
		whole := strings.Repeat("x", shift) + strings.Repeat(secret, 100) + trace
		outcome := executor.Outcome{Detail: executor.CutDetail(whole, 1024)}
		if len(outcome.Detail) > 1024 {
			t.Fatalf("the detail has %d bytes", len(outcome.Detail))
		}
		exposed.Scrub(&outcome)
		if !strings.HasSuffix(outcome.Detail, trace) || strings.Contains(outcome.Detail, secret[:8]) || strings.Contains(outcome.Detail, secret[16:]) {
			t.Errorf("the detail is %s", outcome.Detail)
		}
	}
	if got := string(exposed.ScrubJSON([]byte(`[{"host":"` + secret + `.example.com"}]`))); strings.Contains(got, secret) {
		t.Errorf("the fetches are %s", got)
	}
}
