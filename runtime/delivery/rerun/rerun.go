// Package rerun runs code on the recording of an old run, and says how the two runs differ. Every answer
// comes from the recording and no host is attached, so a rerun has no side effect.
package rerun

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/runtime/delivery"
	"github.com/hookwell/hookwell/runtime/environment"
	"github.com/hookwell/hookwell/runtime/executor"
)

// Recorded is an old run, with all that it took from outside. It holds the delivery's body.
type Recorded struct {
	Delivery string `json:"delivery"`
	// Skipped says why the delivery has no run to repeat. Nothing below is set then.
	Skipped string `json:"skipped,omitempty"`

	// Account is as in executor.Run, and means nothing outside the server.
	Account        string `json:"-"`
	Package        string `json:"package_id"`
	KodyID         string `json:"kody_id"`
	Webhook        string `json:"webhook"`
	ResponseFormat string `json:"response_format"`
	Version        int    `json:"version"`
	Attempt        int    `json:"attempt"`
	// Timeout is in nanoseconds.
	Timeout     int64                   `json:"timeout"`
	Input       domain.Input            `json:"input"`
	Environment environment.Environment `json:"environment,omitzero"`
	Recording   []byte                  `json:"recording"`
	Then        Ending                  `json:"then"`
	// Warning is set if the log cannot vouch for the body.
	Warning string `json:"warning,omitempty"`
}

// Ending is how a run ended. An old run's Result and Detail may have expired.
type Ending struct {
	Failure      domain.Failure `json:"failure,omitempty"`
	Detail       string         `json:"detail,omitempty"`
	Result       jsontext.Value `json:"result,omitzero"`
	ResultDigest string         `json:"result_digest,omitempty"`
	Logs         string         `json:"logs,omitempty"`
}

// Verdict says how a rerun compares with the old run.
type Verdict string

// The verdicts.
const (
	Same      Verdict = "same"      // the same result or failure, after the same host calls
	Different Verdict = "different" // another result or failure, or host calls left out
	Diverged  Verdict = "diverged"  // the code asked for what the recording cannot answer, so its result is unknown
	Skipped   Verdict = "skipped"   // nothing was run
)

// Result is the comparison of one rerun.
type Result struct {
	Delivery string  `json:"delivery"`
	Verdict  Verdict `json:"verdict"`
	// Differences explains any verdict but Same, in plain words.
	Differences []string `json:"differences"`
	Warning     string   `json:"warning,omitempty"`
	Version     int      `json:"version,omitzero"`
	Attempt     int      `json:"attempt,omitzero"`
	Then        Ending   `json:"then,omitzero"`
	Now         Ending   `json:"now,omitzero"`
}

// Skip returns the result of a delivery that is not rerun.
func (r Recorded) Skip(why string) Result {
	return Result{Delivery: r.Delivery, Verdict: Skipped, Differences: []string{why}}
}

// Run runs a program on the recording.
func (r Recorded) Run(ctx context.Context, exec executor.Runner, program domain.Program) (executor.Outcome, error) {
	if len(r.Recording) == 0 {
		return executor.Outcome{}, errors.New("the run has no recording")
	}
	run := &executor.Run{Package: r.Package, Program: program, Input: r.Input, Timeout: time.Duration(r.Timeout), Replay: r.Recording}
	run.Account, run.Environment = r.Account, r.Environment.Text()
	outcome, err := exec.Execute(ctx, run, nil)
	if err == nil {
		r.Environment.Scrub(&outcome)
		delivery.CheckResult(&outcome, r.ResponseFormat)
	}
	return outcome, err
}

// Judge compares the outcome of Run with the old run. sameResult says whether the results count as the same.
func (r Recorded) Judge(outcome executor.Outcome, sameResult bool) Result {
	result := Result{Delivery: r.Delivery, Verdict: Different, Version: r.Version, Attempt: r.Attempt, Then: r.Then, Warning: r.Warning}
	result.Now = Ending{Failure: outcome.Failure, Detail: outcome.Detail, Result: outcome.Result, Logs: string(outcome.Logs)}
	switch {
	case outcome.Failure == domain.FailureDiverged:
		result.Verdict, result.Differences = Diverged, []string{outcome.Detail}
		return result
	case outcome.Failure != r.Then.Failure:
		result.Differences = []string{fmt.Sprintf("it %s, and now it %s", r.Then.describe(), result.Now.describe())}
	case outcome.Failure == "" && !sameResult:
		if r.Then.Result != nil {
			result.Differences = Diff(r.Then.Result, outcome.Result)
		}
		if len(result.Differences) == 0 {
			result.Differences = []string{"the result has another digest than the log records"}
		}
	}
	if outcome.Failure == "" && outcome.Detail != "" {
		// Of a replay that succeeded, Detail says which recorded calls it left out.
		result.Differences = append(result.Differences, outcome.Detail)
	}
	if len(result.Differences) == 0 {
		result.Verdict = Same
	}
	return result
}

func (e Ending) describe() string {
	if e.Failure == "" {
		return "succeeded"
	}
	if e.Detail == "" {
		return "failed with " + string(e.Failure)
	}
	return fmt.Sprintf("failed with %s (%.200s)", e.Failure, e.Detail)
}
