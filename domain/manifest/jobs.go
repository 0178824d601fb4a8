package manifest

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxJobs is how many jobs a package may declare.
const MaxJobs = 100

// Job is an entry of kody.jobs, with its defaults filled in.
type Job struct {
	Entry    string   `json:"entry"` // a key of Manifest.Exports, which is given one for a job's own file
	Schedule Schedule `json:"schedule"`
	Timezone string   `json:"timezone"`
	Enabled  *bool    `json:"enabled,omitzero"` // read it with IsEnabled
	// These mean what they do in a Webhook.
	RetainDays     int   `json:"retainDays,omitzero"`
	KeepFailedDays *int  `json:"keepFailedDays,omitzero"`
	Retry          Retry `json:"retry,omitzero"`
}

// IsEnabled reports whether the job runs on its schedule.
func (j *Job) IsEnabled() bool { return j.Enabled == nil || *j.Enabled }

func jobsRule() rule {
	webhook := webhookRule()
	job := rule{kind: kindObject, fields: []rule{
		required(line("entry", `What runs: a key of "exports", or a file of the package.`)),
		{key: "schedule", about: "When it runs.", kind: kindObject, required: true, fields: []rule{
			required(choice("type", "Which of the other keys the schedule has.", nil, Cron, Interval, Once)),
			line("expression", `For cron: minute, hour, day, month and weekday, such as "0 8 * * MON-FRI".`),
			line("every", `For interval: a whole number and ms, s, m, h or d, such as "15m".`),
			line("runAt", `For once: a date and time with its zone, such as "2030-04-17T15:00:00Z".`),
		}},
		line("timezone", `The zone of a cron expression, such as "Europe/Berlin". The default is UTC.`),
		{key: "enabled", about: "false keeps the job from running on its schedule.", kind: kindBoolean, fallback: true},
		*webhook.field("retainDays"), *webhook.field("keepFailedDays"), *webhook.field("retry"),
	}}
	return rule{key: "jobs", about: "What runs on a schedule, by name.", kind: kindObject, max: MaxJobs, values: &job}
}

var jobName = whole(`[A-Za-z0-9][A-Za-z0-9 ._:-]{0,127}`)

// finishJobs checks each job's fields against each other, and fills in the defaults.
func (f *Faults) finishJobs(m *Manifest) {
	for _, name := range slices.Sorted(maps.Keys(m.Jobs)) {
		at, job := child("kody.jobs", name), m.Jobs[name]
		if !jobName.MatchString(name) {
			f.add(at, `must have a name of up to 128 letters, digits, spaces, "-", "_", ":" and ".", such as "daily-digest"`)
		}
		if f.paths[at] {
			continue
		}
		job.Timezone = cmp.Or(strings.TrimSpace(job.Timezone), "UTC")
		if _, err := parseZone(job.Timezone); err != nil {
			f.add(at+".timezone", "%v", err)
		}
		job.Entry = f.finishEntry(at+".entry", job.Entry, m.Exports)
		f.finishRetry(at, &job.Retry)
		f.checkSchedule(at+".schedule", job.Schedule)
		m.Jobs[name] = job
	}
}

// finishEntry returns the key of the export that a job's entry names. A file that is no export is added as one.
func (f *Faults) finishEntry(at, entry string, exports map[string]string) string {
	if _, isExport := exports[ExportKey(entry)]; isExport || entry == "" {
		return ExportKey(entry)
	}
	if !isInsidePackage(entry) {
		f.add(at, `must be a key of "exports", or a path inside the package such as "./src/digest.ts"; it is %s`, quote(entry))
	}
	key := ExportKey(path.Clean(entry))
	exports[key] = cmp.Or(exports[key], key)
	return key
}

func (f *Faults) checkSchedule(at string, s Schedule) {
	_, cronErr := parseCron(s.Expression)
	_, intervalErr := parseInterval(s.Every)
	_, onceErr := ParseRunAt(s.RunAt)
	for _, form := range []struct {
		kind, key, value string
		err              error
	}{
		{Cron, "expression", s.Expression, cronErr}, {Interval, "every", s.Every, intervalErr}, {Once, "runAt", s.RunAt, onceErr},
	} {
		switch {
		case f.paths[at] || f.paths[at+".type"]:
		case s.Type == form.kind && form.err != nil:
			f.add(at+"."+form.key, "%v", form.err)
		case s.Type != form.kind && form.value != "":
			f.add(at+"."+form.key, `needs "type": %q`, form.kind)
		}
	}
}

// maxIgnoredShown is how many keys that are not acted on get a line each.
const maxIgnoredShown = 20

// ignoredKeys has a line for each key under "kody" that Hookwell does not act on. Such a key is no fault, since a
// package may be written for Kody too, but whoever wrote it expects something to happen.
func ignoredKeys(kody gjson.Result, known *rule) (lines []string) {
	kody.ForEach(func(key, _ gjson.Result) bool {
		if known.field(key.Str) != nil {
			return true
		}
		line := "package.json: " + child("kody", key.Str) + " is ignored: Hookwell does not act on it"
		if meant := nearest(key.Str, known.keys()); meant != "" {
			line += "; did you mean " + quote(meant) + "?"
		}
		lines = append(lines, line)
		return len(lines) < maxIgnoredShown
	})
	return lines
}
