package template

import (
	"io"
	"reflect"
	"sync"
	_ "unsafe" // for go:linkname
)

// beforeSnapshot is called by the SDK, once the export has started.
//
//go:linkname beforeSnapshot hookwell.beforeSnapshot
var beforeSnapshot []func(types []reflect.Type)

var warmOnce sync.Once

// willWarm is called for each new template. An init function would link all this into modules that make none.
func willWarm() {
	warmOnce.Do(func() { beforeSnapshot = append(beforeSnapshot, warm) })
}

// warm has reflect work out the types of the export's methods, and how to call the built-in functions.
func warm(types []reflect.Type) {
	for _, t := range types {
		if t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "main" {
			for range t.Methods() {
			}
			for range t.Elem().Methods() {
			}
		}
	}
	const sample = `{{range .}}{{if and (eq . 1) (ne . 2) (lt . 2) (gt . 0) (not 0)}}{{len $}}{{index $ 0}}{{slice $ 0}}{{end}}{{end}}`
	_ = Must(New("").Parse(sample)).Execute(io.Discard, []int{1})
}
