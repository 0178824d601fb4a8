package template

import (
	"bytes"
	"reflect"
	"unsafe"
)

// A template's Tree is open to its user, who can edit it with no call that would drop the escaped copies. So the
// memory of the trees is compared with what it held when they were made.

// watched is a piece of a tree's memory, and what it held.
type watched struct{ now, then []byte }

func (ns *nameSpace) watchTrees() {
	seen := map[unsafe.Pointer]bool{}
	for _, t := range ns.set {
		ns.watch(reflect.ValueOf(&t.Tree), seen)
	}
}

// watch adds all that can be reached from a value. A string's bytes cannot change.
func (ns *nameSpace) watch(v reflect.Value, seen map[unsafe.Pointer]bool) {
	add := func(count int) {
		now := unsafe.Slice((*byte)(v.UnsafePointer()), count*int(v.Type().Elem().Size()))
		ns.watched = append(ns.watched, watched{now, bytes.Clone(now)})
	}
	switch v.Kind() {
	case reflect.Interface:
		ns.watch(v.Elem(), seen)
	case reflect.Pointer:
		if !v.IsNil() && !seen[v.UnsafePointer()] {
			seen[v.UnsafePointer()] = true
			add(1)
			ns.watch(v.Elem(), seen)
		}
	case reflect.Slice:
		if v.Len() > 0 {
			add(v.Len())
		}
		for i := range v.Len() {
			ns.watch(v.Index(i), seen)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			ns.watch(v.Field(i), seen)
		}
	}
}

func (ns *nameSpace) treesEdited() bool {
	for _, piece := range ns.watched {
		if !bytes.Equal(piece.now, piece.then) {
			return true
		}
	}
	return false
}
