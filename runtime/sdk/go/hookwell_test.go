package hookwell_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

func Example() {
	type push struct{ Ref string }
	handle := func(d *hookwell.Delivery, push push) (int, error) {
		var pushes int
		if _, err := d.Storage().GetJSON(push.Ref, &pushes); err != nil {
			return 0, err
		}
		response, err := d.PostJSON("https://chat.example.com/", d.Header("X-GitHub-Event")+" to "+push.Ref)
		if err != nil {
			return 0, err
		}
		fmt.Println(response.OK(), response.Header.Get("ETag"), response.JSON().Get("id"))
		return pushes + 1, d.Storage().SetJSON(push.Ref, pushes+1)
	}

	fake := hookwell.Fake{
		Storage: map[string][]byte{"main": []byte("41")},
		Fetch: func(request hookwell.Request) (*hookwell.Response, error) {
			fmt.Println(request.Method, request.URL, request.Header.Get("Content-Type"), string(request.Body))
			return &hookwell.Response{StatusCode: 201, Header: hookwell.Header{"etag": {"v1"}}, Body: []byte(`{"id":7}`)}, nil
		},
	}
	fmt.Println(hookwell.Call(fake.Delivery([]byte(`{"ref":"main"}`), hookwell.Header{"X-Github-Event": {"push"}}), handle))
	fmt.Println(string(fake.Storage["main"]))
	// Output:
	// POST https://chat.example.com/ application/json "push to main"
	// true v1 7
	// 42 <nil>
	// 42
}

func TestListAndDelete(t *testing.T) {
	fake := hookwell.Fake{Storage: map[string][]byte{"a/1": nil, "a/2": nil, "a/3": nil, "a/4": nil, "b": nil}}
	storage := fake.Delivery(nil, nil).Storage()
	if got := fmt.Sprint(storage.List("a/", "a/1", 2)); got != "[a/2 a/3] true <nil>" {
		t.Errorf("List = %s", got)
	}
	for _, want := range []bool{true, false} {
		if found, err := storage.Delete("b"); found != want || err != nil {
			t.Errorf("Delete = %v, %v", found, err)
		}
	}
}

func TestOnlyADecodedPayloadMustBeJSON(t *testing.T) {
	d := new(hookwell.Fake).Delivery([]byte("a=b"), nil)
	if _, err := hookwell.Call(d, func(*hookwell.Delivery, struct{}) (any, error) { return nil, nil }); err == nil {
		t.Error("a form was decoded as JSON")
	}
	got, err := hookwell.Call(d, func(d *hookwell.Delivery, _ hookwell.JSON) (string, error) { return string(d.Body), nil })
	if got != "a=b" || err != nil {
		t.Errorf("Call = %q, %v", got, err)
	}
}

func drawValue(t *rapid.T, depth int) any {
	text := rapid.StringOf(rapid.RuneFrom([]rune("ab\"\\{}[],: \n<é😀")))
	child := rapid.Custom(func(t *rapid.T) any { return drawValue(t, depth+1) })
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), text.AsAny(),
	}
	if depth < 3 {
		object := rapid.MapOfN(text, child, 0, 4).AsAny()
		kinds = append(kinds, rapid.SliceOfN(child, 0, 4).AsAny(), object, object, object)
	}
	return rapid.OneOf(kinds...).Draw(t, "value")
}

// readLike reads text into the shape of want, with the methods of JSON alone.
func readLike(text hookwell.JSON, want any) any {
	switch want := want.(type) {
	case bool:
		return text.Bool()
	case int64:
		return text.Int()
	case float64:
		return text.Float()
	case string:
		return text.String()
	case []any:
		got := []any{}
		for i := range text.Elements() {
			got = append(got, readLike(text.Index(i), want[i]))
		}
		return got
	case map[string]any:
		got := map[string]any{}
		for _, name := range slices.Collect(maps.Keys(maps.Collect(text.Members()))) {
			got[name] = readLike(text.Get(name), want[name])
		}
		if text.Get("absent").Exists() {
			got["absent"] = true
		}
		return got
	}
	if !text.Exists() || text.String() != "" {
		return "not null"
	}
	return nil
}

func TestJSONReadsWhatEncodingJSONWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawValue(t, 0)
		text, _ := json.Marshal(want)
		if rapid.Bool().Draw(t, "spaced") {
			text, _ = json.MarshalIndent(want, "\r", "\t")
		}
		if got := readLike(text, want); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s was read as %#v", text, got)
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":[1,{"b":"c\"\\"}],"\u0062":-1e3}`, "b")
	f.Add(`{"a":"`+strings.Repeat("x", 7)+`\`, "a")
	f.Fuzz(func(t *testing.T, text, name string) {
		j := hookwell.JSON(text)
		got := j.Get(name)
		_, _, _ = got.String(), j.Index(1).Get(name, name).Int(), maps.Collect(j.Members())
		if got.Exists() && json.Valid(j) && !json.Valid(got) {
			t.Errorf("member %q of %s is %s", name, text, []byte(got))
		}
	})
}
