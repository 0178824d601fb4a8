package engine

import (
	"strconv"
	"testing"
)

func TestAnEnvironmentBelongsToOnePackageAndReplacesItsSnapshot(t *testing.T) {
	eachGuest(t, func(t *testing.T, f *fixture, source string) {
		job := f.job(source, `{"do":"mode"}`)
		for _, c := range []struct {
			pkg, mode string
			programs  int
		}{
			{"a", "", 1}, {"b", "", 1}, // Without an environment, packages share the program.
			{"a", "first", 2}, {"b", "first", 3},
			{"a", "x=ü", 3},
			{"c", "", 3},
		} {
			if job.Package, job.Environment = c.pkg, ""; c.mode != "" {
				job.Environment = "MODE_2=other\x00MODE=" + c.mode + "\x00"
			}
			f.expect(job, nil, strconv.Quote(c.mode))
			if programs := len(f.programs.values()); programs != c.programs {
				t.Errorf("after %+v there are %d programs", c, programs)
			}
		}
	}, goProbe, rustProbe, "guests/settings")
}
