package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

const (
	signingSecret = "the benchmark's signing secret"
	// wantedResult is in the answer of every system that reads the push.
	wantedResult = "refs/heads/"
	acknowledged = `{"ok":true}`
)

func signature(body []byte) string {
	mac := hmac.New(sha256.New, []byte(signingSecret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// payload returns a file of testdata/payloads or, for 200B and 1MB, a GitHub push of about that size.
func payload(name string) ([]byte, error) {
	switch name {
	case "200B":
		const form = `{"ref":"refs/heads/main","repository":{"full_name":"acme/api"},"head_commit":{"id":"%s","message":"%s"}}`
		return fmt.Appendf(nil, form, strings.Repeat("a1", 20), strings.Repeat("m", 60)), nil
	case "1MB":
		push, err := payload("push")
		if err != nil {
			return nil, err
		}
		return withManyCommits(push, 1_000_000)
	}
	body, err := os.ReadFile("testdata/payloads/" + name + ".json")
	if err != nil {
		return nil, fmt.Errorf("run this from the repository's root: %w", err)
	}
	return body, nil
}

// withManyCommits grows a push as real ones grow. Its members end up sorted, so the three fields that the
// handlers read all come after the commits.
func withManyCommits(push []byte, size int) ([]byte, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(push, &members); err != nil {
		return nil, err
	}
	commit := string(members["head_commit"])
	members["commits"] = json.RawMessage("[" + strings.Repeat(commit+",", (size-len(push))/(len(commit)+1)) + commit + "]")
	return json.Marshal(members)
}
