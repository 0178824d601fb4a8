package engine

import (
	"testing"

	"github.com/hookwell/hookwell/runtime/executor"
)

func TestAFullPoolMakesRoomForTheNewcomer(t *testing.T) {
	f := setUp(t, Config{})
	jobs := map[string]executor.Run{}
	for _, name := range []string{"first", "second", "third"} {
		job := f.job("guests/residue.wat", "")
		job.Package, job.Environment = name, "NAME=VALUE\x00" // With that, each package has a program of its own.
		jobs[name] = job
	}
	f.expect(jobs["first"], nil, "true")
	f.pool.maxBytes = f.pool.size() * 5 / 2
	for _, name := range []string{"second", "first", "third"} {
		f.expect(jobs[name], nil, "true")
	}
	for name, want := range map[string]int{"first": 1, "second": 0, "third": 1} {
		job := jobs[name]
		if got := len(f.programs.entries[keyOf(&job)].value.idle); got != want {
			t.Errorf("the %s package has %d idle instances, want %d", name, got, want)
		}
	}
}
