package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/delivery"
)

const (
	// stopGrace is how long a command has between SIGTERM and SIGKILL.
	stopGrace = 10 * time.Second
	// outputGrace is how long the end of a command's output is waited for, since what it started may hold the pipes.
	outputGrace = 200 * time.Millisecond
)

// handler returns what the flags ask for.
func (c *listenCmd) handler() (handler, error) {
	switch {
	case c.Timeout < 0:
		return nil, errors.New("--timeout cannot be negative")
	case c.Exec != "":
		return within(c.Timeout, func(ctx context.Context, offer delivery.Offer) domain.Answer {
			return runCommand(ctx, c.Exec, offer)
		}), nil
	case c.To == "":
		return nil, errors.New("say where deliveries go, with --to URL or --exec COMMAND")
	}
	text := c.To
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	to, err := url.Parse(text)
	if err != nil || strings.Trim(to.Hostname(), "0123456789") == "" || to.Scheme != "http" && to.Scheme != "https" {
		return nil, errors.New("--to must be a URL, such as http://localhost:3000/webhook")
	}
	return within(cmp.Or(c.Timeout, domain.ForwardTimeout), func(ctx context.Context, offer delivery.Offer) domain.Answer {
		return sendTo(ctx, *to, offer)
	}), nil
}

// within gives a handler a time limit, unless that is 0.
func within(limit time.Duration, handle handler) handler {
	if limit == 0 {
		return handle
	}
	return func(ctx context.Context, offer delivery.Offer) domain.Answer {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		answer := handle(ctx, offer)
		if failure, _ := answer.Failure(); failure != "" && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return domain.Answer{TimedOut: true, Error: fmt.Sprintf("the listener gave up after %v", limit), Output: answer.Output}
		}
		return answer
	}
}

func unhandled(err error) domain.Answer { return domain.Answer{Error: fmt.Sprintf("%.200s", err)} }

var localClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func sendTo(ctx context.Context, to url.URL, offer delivery.Offer) domain.Answer {
	to.RawQuery = offer.QueryBeside(to.RawQuery)
	request, err := http.NewRequestWithContext(ctx, offer.Method, to.String(), bytes.NewReader(offer.Body))
	if err != nil {
		return unhandled(err)
	}
	for name, value := range offer.Headers {
		request.Header.Set(name, value)
	}
	response, err := localClient.Do(request)
	if err != nil {
		return unhandled(errors.Unwrap(err)) // without the URL, which is this machine's business
	}
	defer response.Body.Close()
	answer := domain.Answer{Status: response.StatusCode, RetryAfterHeader: response.Header.Get("Retry-After")}
	body, _ := io.ReadAll(io.LimitReader(response.Body, domain.MaxAnswerOutput)) // the status has said all
	if failure, _ := answer.Failure(); failure != "" {
		answer.Output = strings.ToValidUTF8(string(body), "?")
	}
	return answer
}

// runCommand gives the shell the owner's command and nothing else: a sender's text reaches it only as data.
func runCommand(ctx context.Context, text string, offer delivery.Offer) domain.Answer {
	command := exec.CommandContext(ctx, "/bin/sh", "-c", text)
	command.Env, command.Stdin = environmentFor(offer), bytes.NewReader(offer.Body)
	// It has a process group of its own, so that stopping it stops what it started.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = stopGrace

	output := &outputTail{}
	stdout, outErr := output.pipeTo(os.Stdout)
	stderr, errErr := output.pipeTo(os.Stderr)
	err := errors.Join(outErr, errErr)
	if command.Stdout, command.Stderr = stdout, stderr; err == nil {
		err = command.Run()
	}
	stdout.Close()
	stderr.Close()
	if command.ProcessState == nil {
		return unhandled(err)
	}
	if ctx.Err() != nil {
		endGroup(command.Process.Pid)
	}
	answer := domain.Answer{ExitCode: command.ProcessState.ExitCode(), Output: output.end()}
	if status := command.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		answer.ExitCode = 128 + int(status.Signal()) // as a shell reports it
	}
	return answer
}

// endGroup gives what a stopped command had started the time to clean up, since the shell itself ends at once.
func endGroup(group int) {
	for deadline := time.Now().Add(stopGrace); syscall.Kill(-group, 0) == nil; time.Sleep(outputGrace / 4) {
		if time.Now().After(deadline) {
			_ = syscall.Kill(-group, syscall.SIGKILL) // it may have ended just now
			return
		}
	}
}

const headerVariable = "HOOKWELL_HEADER_"

// environmentFor returns this process's environment without its token, and with the request's headers. They all have
// one prefix, so a sender can set no variable that a program acts on.
func environmentFor(offer delivery.Offer) []string {
	environment := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "HOOKWELL_TOKEN=") || strings.HasPrefix(entry, headerVariable)
	})
	// Of two names that differ only in their punctuation the last counts, which is then the one with hyphens.
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(offer.Headers))) {
		variable := strings.Map(func(r rune) rune {
			if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
				return r
			}
			return '_'
		}, strings.ToUpper(name))
		environment = append(environment, headerVariable+variable+"="+offer.Headers[name])
	}
	return append(environment, "HOOKWELL_REQUEST_METHOD="+offer.Method, "HOOKWELL_REQUEST_QUERY="+offer.Query)
}

// outputTail keeps the end of what a command prints, for the delivery's history.
type outputTail struct {
	mu      sync.Mutex
	tail    []byte
	copying sync.WaitGroup
}

// pipeTo returns a pipe's end for a command to write to. It is read for as long as anything holds it, so a service
// that a deploy script leaves running neither holds up the delivery nor loses its output.
func (o *outputTail) pipeTo(shown io.Writer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err == nil {
		o.copying.Go(func() {
			defer reader.Close()
			_, _ = io.Copy(io.MultiWriter(o, shown), reader) // the command learns of a failure by its own write
		})
	}
	return writer, err
}

func (o *outputTail) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail = append(o.tail, p...)
	o.tail = o.tail[max(0, len(o.tail)-domain.MaxAnswerOutput):]
	return len(p), nil
}

func (o *outputTail) end() string {
	copied := make(chan struct{})
	go func() {
		o.copying.Wait()
		close(copied)
	}()
	select {
	case <-copied:
	case <-time.After(outputGrace):
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.ToValidUTF8(string(o.tail), "?")
}
