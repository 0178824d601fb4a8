package hookwell

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"time"

	"github.com/hookwell/hookwell/runtime/sdk/go/internal/bridge"
)

// maxWarmTypes keeps a module with a large library from taking long to start.
const maxWarmTypes = 2000

// warm does before the snapshot what the runtime and the standard library would otherwise do at their first use in
// every run. It calls none of the export's own code.
func warm() {
	registered.warm()
	types := likelyJSONTypes()
	for _, t := range types {
		warmType(t)
	}
	for _, prepare := range beforeSnapshot {
		prepare(types)
	}
	makeRoomForRuns()

	// What follows fills pools and caches that a collection empties.
	for _, value := range []any{keyArgs{}, listArgs{}, fetchArgs{}, object{"": []any{"", 0, 0.5, true, JSON("0")}}} {
		encoded, _ := json.Marshal(value)
		_ = json.Unmarshal(encoded, new(any))
	}
	fmt.Fprintln(io.Discard, "", 0, os.Getenv("TZ"), time.Unix(0, 0), time.FixedZone("", 0))
	if bridge.Warm != nil {
		bridge.Warm()
	}
	for size := 8; size <= 1024; size += max(8, size/16) {
		// The allocator sets aside a page for each size of object, with pointers and without, when it first meets it.
		allocated.plain, allocated.pointers = make([]byte, size), make([]*byte, size/8)
	}
	growStack(0)
}

var allocated struct {
	plain    []byte
	pointers []*byte
}

// makeRoomForRuns collects garbage if the heap is near its next collection, which every run would then pay for.
func makeRoomForRuns() {
	var heap runtime.MemStats
	if runtime.ReadMemStats(&heap); heap.HeapAlloc > heap.NextGC/2 {
		runtime.GC()
	}
}

// growStack saves each run from copying its stack to a larger one, and that again.
//
//go:noinline
func growStack(at int) byte {
	var room [48 << 10]byte
	room[len(room)-1-at] = 1
	return room[at]
}

// likelyJSONTypes returns the structs of the module that look made for JSON, and collections of those and of simple values.
func likelyJSONTypes() (types []reflect.Type) {
	var own []reflect.Type
	for t := range linkedTypes {
		switch inner := innermost(t); {
		case inner.Kind() == reflect.Struct && inner.PkgPath() == "main":
			own = append(own, t)
		case len(types) < maxWarmTypes && looksMadeForJSON(inner):
			types = append(types, t)
		}
	}
	return append(own[:min(len(own), maxWarmTypes)], types...)
}

// innermost returns what a pointer, a slice or a map holds. A type can hold itself, so it looks only so far.
func innermost(t reflect.Type) reflect.Type {
	for range 3 {
		if kind := t.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map && t.Key().Kind() == reflect.String {
			t = t.Elem()
		}
	}
	return t
}

func looksMadeForJSON(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			if field := t.Field(i); field.Tag.Get("json") != "" || t.Name() == "" && field.IsExported() {
				return true
			}
		}
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int64, reflect.Float64, reflect.Uint8:
		return t.PkgPath() == ""
	case reflect.Interface:
		return t.NumMethod() == 0
	}
	return false
}
