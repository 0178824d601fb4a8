package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed load.lua
var loadScript []byte

// maxPreparedBytes bounds the requests that wrk holds, one for each target.
const maxPreparedBytes = 64 << 20

// endpoint is a server and the request targets that a load goes round.
type endpoint struct {
	address string
	targets []string
}

// tally is what wrk saw. Latencies are in microseconds.
type tally struct {
	Answers, Refused, Broken int
	Micros, P50, P99         float64
}

// accepted counts the 2xx answers: wrk counts those from 400 up as refused, and no system here redirects.
func (t tally) accepted() int { return t.Answers - t.Refused }

func (t tally) rate() float64 { return float64(t.accepted()) / t.Micros * 1e6 }

// load sends signed requests with wrk.
func (e endpoint) load(ctx context.Context, body []byte, connections int, length time.Duration) (t tally, err error) {
	dir, err := os.MkdirTemp("", "hookwell-load-")
	if err != nil {
		return t, err
	}
	defer os.RemoveAll(dir)
	targets := e.targets[:min(len(e.targets), maxPreparedBytes/len(body))]
	for name, content := range map[string][]byte{"load.lua": loadScript, "body": body, "targets": []byte(strings.Join(targets, "\n"))} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return t, err
		}
	}
	wrk := exec.CommandContext(ctx, "wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%.0fs", length.Seconds()), "--timeout=60s",
		"-s", "load.lua", "http://"+e.address, "--", "targets", "body", signature(body))
	wrk.Dir, wrk.Stderr = dir, os.Stderr
	output, err := wrk.Output()
	if err != nil {
		return t, fmt.Errorf("wrk: %w", err)
	}
	err = json.Unmarshal(output[max(0, bytes.LastIndexByte(output, '{')):], &t)
	return t, err
}

// post sends one request to a target.
func (e endpoint) post(ctx context.Context, target string, body []byte, signature string) (status int, answer string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+e.address+target, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Hub-Signature-256", signature)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// check makes sure that a system does the work: it refuses a forgery, and answers a signed push with want.
func (e endpoint) check(ctx context.Context, body []byte, want string) error {
	if status, _, err := e.post(ctx, e.targets[0], body, signature(nil)); err != nil || status < http.StatusBadRequest {
		return fmt.Errorf("a forgery got %d: %w", status, err)
	}
	if status, answer, err := e.post(ctx, e.targets[0], body, signature(body)); err != nil || status/100 != 2 || !strings.Contains(answer, want) {
		return fmt.Errorf("a signed push got %d %.200q: %w", status, answer, err)
	}
	return nil
}
