package hookwell

import (
	"encoding/json"
	"slices"
	"sync"
	"unsafe"
)

// Step calls work, unless an earlier attempt at this delivery has finished a step of that name, and returns its result
// as JSON stores it. The result is kept as soon as work returns it, and an error keeps nothing. Requests inside a
// finished step do not stand in the way of a retry. Writes to storage and CreateWorkflow are refused inside one.
//
// Goroutines that work starts are inside the step too. Others may run steps of their own meanwhile.
func Step[Result any](d *Delivery, name string, work func() (Result, error)) (result Result, err error) {
	args := struct {
		Name string `json:"name"`
	}{name}
	meta, kept, err := d.host.call("step.begin", args, nil)
	if err != nil {
		return result, err
	}
	if !meta.Get("found").Bool() {
		fresh, err := insideStep(name, work)
		if err != nil {
			return fresh, err
		}
		if kept, err = json.Marshal(fresh); err != nil {
			return result, err
		}
		if _, _, err = d.host.call("step.end", args, kept); err != nil {
			return result, err
		}
	}
	err = json.Unmarshal(kept, &result)
	return result, err
}

// A goroutine's profiler labels are the one thing that it hands down to those that it starts, net/http's among them.
// The runtime keeps these two functions for use from outside.
//
//go:linkname setLabels runtime/pprof.runtime_setProfLabel
func setLabels(labels unsafe.Pointer)

//go:linkname getLabels runtime/pprof.runtime_getProfLabel
func getLabels() unsafe.Pointer

// stepLabels stands in the place of a goroutine's labels. To the runtime it is an empty list of them.
type stepLabels struct {
	_ [][2]string
}

// stepsOf has the names of the steps, outermost first, that each stepLabels stands for.
var stepsOf sync.Map

func enclosingSteps() []string {
	if labels := getLabels(); labels != nil {
		if names, found := stepsOf.Load(labels); found {
			return names.([]string)
		}
	}
	return nil
}

func insideStep[Result any](name string, work func() (Result, error)) (Result, error) {
	defer setLabels(getLabels())
	labels := unsafe.Pointer(new(stepLabels))
	stepsOf.Store(labels, append(slices.Clip(enclosingSteps()), name))
	setLabels(labels)
	return work()
}
