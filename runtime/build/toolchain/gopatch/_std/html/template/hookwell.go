package template

import (
	"reflect"
	"sync"
	_ "unsafe" // for go:linkname
)

// A template is escaped when it is first executed, which would be in every run. So each that the export has made by
// the time of its snapshot gets an escaped copy. The template itself stays as it is, and can still be changed or
// cloned. A change drops the copy.

// beforeSnapshot is called by the SDK, once the export has started.
//
//go:linkname beforeSnapshot hookwell.beforeSnapshot
var beforeSnapshot []func(types []reflect.Type)

// Each template of a set gets a copy of the whole set, so both are bounded.
const maxPreparedSets, maxPreparedNames = 256, 32

var unprepared struct {
	sync.Mutex
	sets   []*nameSpace
	closed bool
}

func willPrepare(ns *nameSpace) {
	unprepared.Lock()
	defer unprepared.Unlock()
	if unprepared.closed || len(unprepared.sets) == maxPreparedSets {
		return
	}
	if unprepared.sets == nil {
		beforeSnapshot = append(beforeSnapshot, prepareAll)
	}
	unprepared.sets = append(unprepared.sets, ns)
}

func prepareAll([]reflect.Type) {
	unprepared.closed = true
	for _, ns := range unprepared.sets {
		ns.prepare()
	}
	unprepared.sets = nil
}

func (ns *nameSpace) prepare() {
	if ns.escaped || len(ns.set) > maxPreparedNames {
		return
	}
	// A template that the escaper panics on does so again if it is ever executed.
	defer func() { _ = recover() }()
	ns.prepared = map[*Template]*Template{}
	for _, t := range ns.set {
		if t.Tree == nil || t.Tree != t.text.Tree {
			continue
		}
		if escaped, err := t.Clone(); err == nil && escaped.escape() == nil {
			ns.prepared[t] = escaped
		}
	}
	ns.watchTrees()
}

// escapedCopy returns what to execute for a template, or for the one of its set that has a name, or else nil.
func (t *Template) escapedCopy(name ...string) *Template {
	ns := t.nameSpace
	ns.mu.Lock()
	defer ns.mu.Unlock()
	if len(name) > 0 {
		t = ns.set[name[0]]
	}
	if ns.prepared[t] != nil && ns.treesEdited() {
		ns.prepared = nil
	}
	escaped := ns.prepared[t]
	if escaped != nil {
		ns.escaped, ns.lastPrepared = true, t
	}
	return escaped
}

// dropCopies comes before a change.
func (t *Template) dropCopies() {
	if t != nil && t.nameSpace != nil && t.prepared != nil {
		t.prepared = nil
	}
}

// catchUp escapes a template whose copy has been executed, so that Clone refuses it as it would have.
func (t *Template) catchUp() {
	if executed := t.lastPrepared; executed != nil {
		_ = executed.escape()
	}
}
