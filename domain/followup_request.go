package domain

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/manifest"
)

// maxFollowUpText bounds a follow-up run's key and name.
const maxFollowUpText = 1024

// FollowUp is what a run asks for with workflows.create.
type FollowUp struct {
	// Export is a key of the release's Programs.
	Export string
	Params []byte
	// RunAt is never before the time of asking.
	RunAt time.Time
	// Name and Key tell a repeat, among the runs of the export. Without a Key, nothing is one.
	Name, Key string
}

// ParseFollowUp reads the arguments and the params of workflows.create, from a run of a package's release.
func ParseFollowUp(args, params []byte, pkg string, release *Release, now time.Time) (f FollowUp, err error) {
	if !IsJSON(args) {
		return f, Invalid("the call's arguments are not JSON")
	}
	gjson.ParseBytes(args).ForEach(func(name, value gjson.Result) bool {
		if value.Type != gjson.Null {
			err = f.read(name.Str, value, pkg)
		}
		return err == nil
	})
	if err != nil {
		return f, err
	}
	f.Params, f.RunAt = bytes.TrimSpace(params), later(f.RunAt, now.UTC().Truncate(time.Millisecond))
	_, built := release.Programs[f.Export]
	switch {
	case f.Export == "":
		return f, Invalid(`exportName is required: a key of "exports" in package.json, such as "./slow"`)
	case !built:
		exports := strings.Join(slices.Sorted(maps.Keys(release.Programs)), ", ")
		return f, Invalid("%.100q is not an export that can run: the package has %.500s", f.Export, exports)
	case len(f.Params) > MaxParamsBytes:
		return f, Invalid("params may be %d MiB, and these are %d bytes", MaxParamsBytes>>20, len(f.Params))
	case !bytes.HasPrefix(f.Params, []byte("{")) || !IsJSON(f.Params):
		return f, Invalid("params must be a JSON object")
	case f.RunAt.After(now.Add(MaxDelay)):
		return f, Invalid("runAt may be up to a year ahead")
	}
	f.Name = cmp.Or(f.Name, f.Export)
	return f, nil
}

func (f *FollowUp) read(name string, value gjson.Result, pkg string) (err error) {
	text := func() string {
		if isText := value.Type == gjson.String || value.Type == gjson.Number; !isText || len(value.String()) > maxFollowUpText {
			err = Invalid("%s must be text of up to %d bytes", name, maxFollowUpText)
		}
		return value.String()
	}
	switch name {
	case "exportName":
		f.Export = manifest.ExportKey(strings.TrimSpace(text()))
	case "workflowName":
		f.Name = text()
	case "idempotencyKey":
		f.Key = text()
	case "runAt":
		f.RunAt, err = runAtOf(value)
	case "steps": // which the host has judged
	case "packageId":
		if text() != pkg {
			return Invalid("packageId names another package, and a follow-up run is of the same one")
		}
	default:
		return Invalid("%.40q is not supported in Hookwell: give exportName, params, runAt and idempotencyKey", name)
	}
	return err
}

// A number of milliseconds outside these is far from now. A smaller one was meant as seconds, or as a delay.
const leastMillis, mostMillis = 1e12, 1e15

func runAtOf(value gjson.Result) (time.Time, error) {
	if value.Type != gjson.Number {
		at, err := manifest.ParseRunAt(value.Str)
		if err != nil {
			return at, Invalid("runAt %v", err)
		}
		return at, nil
	}
	if value.Num < leastMillis {
		return time.Time{}, Invalid("runAt as a number is Unix milliseconds, such as Date.now() + 60000")
	}
	return time.UnixMilli(int64(min(value.Num, mostMillis))).UTC(), nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
