package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

type scaleCmd struct {
	Only []string `help:"Scenarios: history, backlog, packages, go-packages, bursts, spinners, waiters, waiting, sdk, large-body, retries. The default is all."`
}

// scenario has a new server and the 7 KB push. Its first error ends it: see must.
type scenario struct {
	ctx  context.Context
	w    *workspace
	h    *hookwell
	push []byte
}

type scenarioError struct{ error }

// must keeps a scenario readable as the steps that it is.
func must[T any](value T, err error) T {
	if err != nil {
		panic(scenarioError{err})
	}
	return value
}

func (c *scaleCmd) Run(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure, ours := cause.(scenarioError)
			if err = failure.error; !ours {
				panic(cause)
			}
		}
	}()
	w := must(newWorkspace(ctx))
	defer w.remove()
	for _, entry := range []struct {
		name string
		run  func(*scenario)
	}{
		{"history", (*scenario).history}, {"backlog", (*scenario).backlog}, {"packages", (*scenario).packages},
		{"spinners", (*scenario).spinners}, {"waiters", (*scenario).waiters}, {"waiting", (*scenario).waiting}, {"go-packages", (*scenario).goPackages},
		{"bursts", (*scenario).bursts}, {"sdk", (*scenario).sdk}, {"large-body", (*scenario).largeBody}, {"retries", (*scenario).retries},
	} {
		if len(c.Only) == 0 || slices.Contains(c.Only, entry.name) {
			fmt.Printf("\n%s\n", entry.name)
			s := &scenario{ctx, w, must(w.serveAnew(ctx)), must(payload("push"))}
			func() {
				defer func() {
					s.h.Stop(syscall.SIGKILL)
					os.RemoveAll(s.h.Cmd.Dir)
				}()
				entry.run(s)
			}()
		}
	}
	return nil
}

const (
	syncMode = `"responseMode": "sync"`
	ackMode  = `"responseMode": "ack"`
)

// publish publishes a package of testdata several times, each with benchWebhooks webhooks if webhooks is more.
func (s *scenario) publish(dir, name string, webhooks int, members string) endpoint {
	all := endpoint{address: s.h.Address}
	for part := 0; len(all.targets) < webhooks; part++ {
		e := must(s.h.publish(s.ctx, must(s.w.build(s.ctx, dir)), fmt.Sprint(name, "-", part), min(webhooks, benchWebhooks), members))
		all.targets = append(all.targets, e.targets...)
	}
	return all
}

func (e endpoint) withQuery(query string) endpoint {
	targets := make([]string, len(e.targets))
	for i, target := range e.targets {
		targets[i] = target + "?" + query
	}
	return endpoint{e.address, targets}
}

// sendEach posts the push once to every target.
func (s *scenario) sendEach(e endpoint) {
	for _, target := range e.targets {
		status, answer, err := e.post(s.ctx, target, s.push, signature(s.push))
		if must(0, err); status/100 != 2 {
			must(0, fmt.Errorf("got %d %s", status, answer))
		}
	}
}

// restart returns how long the server takes from its start until it answers.
func (s *scenario) restart(signal syscall.Signal, endpoints ...*endpoint) time.Duration {
	s.h.Stop(signal)
	took := timed(func() { s.h = must(s.w.serve(s.ctx, s.h.Cmd.Dir)) })
	for _, e := range endpoints {
		e.address = s.h.Address
	}
	return took
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start).Round(time.Millisecond)
}
