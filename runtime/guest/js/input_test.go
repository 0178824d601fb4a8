package js_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/domain/testkit"
)

func TestInputIsThePlainContractsArgument(t *testing.T) {
	program := compile(t, `export default (input) => input`)
	for _, input := range []domain.Input{
		{Body: pushPayload(t)},
		{Body: nil},
		{Body: []byte(` "é\u0000😀" `)},
		{Body: []byte("not JSON \x00 é")},
		{Body: []byte("\xff\xfe binary")},
		{Body: []byte("\ufeff{}")},
		{Body: []byte(`{"cut":"` + strings.Repeat("x", 300) + `",}`)},
		{Body: []byte("payload=%7B%7D"), JSON: pushPayload(t)},
		{Body: pushPayload(t), Params: true},
	} {
		run := newRun(program, "")
		input.Head = run.Input.Head
		run.Input = input
		outcome := execute(t, run, noHost)
		var got, want any
		testkit.OK(t, json.Unmarshal(input.Argument(), &want))
		if err := json.Unmarshal(outcome.Result, &got); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%.40q: %s\n%s", input.Body, describe(outcome), cmp.Diff(want, got))
		}
	}
}

func TestDecodedTextAndUploads(t *testing.T) {
	program := compile(t, `export default ({ request: r }) => [r.body.slice(0, 4), r.bodyBase64?.slice(0, 4), r.formAll,
		r.files?.map((file) => [Object.keys(file).join(), ...file.bytes])]`)
	const part = "--b\r\nContent-Disposition: form-data; "
	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain; charset=latin1", "J\xf6rg", `["Jörg","SvZy",null,null]`},
		{"text/plain; charset=utf-16le", "h\x00i\x00", `["hi","aABp",null,null]`},
		{"multipart/form-data; boundary=b", part + "name=a\r\n\r\n1\r\n" + part + "name=f; filename=f\r\n\r\n\xff\x00\r\n--b--",
			`["--b\r","LS1i",{"a":["1"]},[["field,name,type,size,bytesBase64",255,0]]]`},
	} {
		run, body := newRun(program, ""), content.Read(c.contentType, []byte(c.body))
		run.Input = domain.PayloadOf("POST", nil, nil, &body).Input(domain.RunContext{})
		wantResult(t, execute(t, run, noHost), c.want)
	}
}

func TestUnreadBodyCostsNothing(t *testing.T) {
	program := compile(t, `export default ({ request }) => request.method`)
	empty := execute(t, newRun(program, ""), noHost)
	large := execute(t, newRun(program, string(largePush(t))), noHost)
	if wantResult(t, large, `"POST"`); large.Fuel != empty.Fuel {
		t.Errorf("a large body took %d fuel, and none %d", large.Fuel, empty.Fuel)
	}
}

func TestRequestCanBeChangedAndFrozen(t *testing.T) {
	wantResult(t, runSource(t, `export default ({ request }) => {
		request.body = 'mine'
		Object.freeze(request)
		return [{ ...request }.body, request.json === request.json, request.json]
	}`, `{"a":1}`), `["mine",true,{"a":1}]`)
}

// observers each meet request.json before anything of it has been read, and must see what JSON.parse gives.
const observers = `
	const deep = (value, visit) => {
		if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : [typeof value, String(value)]
		const seen = visit(value)
		return [seen, Object.getPrototypeOf(value) === (Array.isArray(value) ? Array : Object).prototype,
			Reflect.ownKeys(value).map((key) => [key, deep(value[key], visit)])]
	}
	const flags = (o) => Object.entries(Object.getOwnPropertyDescriptors(o)).map(([key, d]) => [key, Object.keys(d), d.writable, d.enumerable, d.configurable])
	const eachKey = (act) => (o) => Array.isArray(o) || Object.keys(o).map((key, i) => i % 2 || act(o, key))
	const visits = [
		() => 0, flags,
		(o) => JSON.stringify(o),
		(o) => JSON.stringify({ ...o }),
		(o) => JSON.stringify([Object.values(o), Object.assign({}, o), structuredClone(o)]),
		(o) => { const keys = []; for (const key in o) keys.push(key, key in o); return keys },
		(o) => [Object.isFrozen(o), Object.isFrozen(Object.freeze(o)), flags(o)],
		(o) => flags(Object.seal(o)),
		(o) => { for (let i = 0; i < 40; i++) o['new' + i] = i },
		eachKey((o, key) => delete o[key]),
		eachKey((o, key) => { o[key] = 1 }),
		eachKey((o, key) => { const child = Object.create(o); child[key] = 1; return Object.keys(child) }),
		eachKey((o, key) => Reflect.defineProperty(o, key, { enumerable: false })),
		eachKey((o, key) => Reflect.defineProperty(o, key, { get: () => 1 })),
		(o) => { for (let i = 0; i < 20 && !globalThis.collected; i++) { const cycle = [new Uint8Array(1 << 20)]; cycle.push(cycle) }; globalThis.collected = true },
	]
	export default ({ request }) => {
		const visit = visits[Number(request.headers.observer) % visits.length]
		const got = JSON.stringify(deep(request.json, visit)), want = JSON.stringify(deep(JSON.parse(request.body), visit))
		return got === want || { got, want }
	}`

const observerCount = 15

func observe(t testing.TB, program domain.Program, body string, observer int) {
	run := newRun(program, body)
	run.Input.Head = fmt.Appendf(nil, `{"webhook":{},"request":{"headers":{"observer":"%d"}}}`, observer)
	wantResult(t, execute(t, run, noHost), "true")
}

func jsonTexts(depth int) *rapid.Generator[string] {
	long := `"` + strings.Repeat("long ", 60) + `"`
	scalars := rapid.SampledFrom([]string{
		"null", "true", "false", "0", "-0", "1.5e300", "1e999", "12345678901234567890", `""`, `"a"`, `"12"`, long, long, `"é😀"`,
		`"\\"`, `"\"}]\\\""`, `"\ud800\n"`, `"{[,:"`,
	})
	if depth == 0 {
		return scalars
	}
	odd := []string{"", "0", "7", "01", "4294967295", "-1", "__proto__", "toJSON", "length", "constructor", "a b", "é", "Ã©", `\u0061`, `\"`, "[Symbol.iterator]"}
	names := rapid.OneOf(rapid.StringMatching(`[a-h]{1,2}`), rapid.StringMatching(`[a-z]{3}`), rapid.SampledFrom(odd))
	spaces, inner := rapid.SampledFrom([]string{"", "", " ", "\r\n\t"}), jsonTexts(depth-1)
	return rapid.Custom(func(t *rapid.T) string {
		kind := rapid.IntRange(0, 4).Draw(t, "kind")
		if kind == 4 {
			return scalars.Draw(t, "scalar")
		}
		space := spaces.Draw(t, "space")
		items := rapid.SliceOfN(inner, 0, 5).Draw(t, "items")
		if kind == 3 {
			return "[" + space + strings.Join(items, ",") + "]"
		}
		for i := range items {
			items[i] = fmt.Sprintf(`%s"%s"%[1]s:%[1]s%[3]s%[1]s`, space, names.Draw(t, "name"), items[i])
		}
		return space + "{" + strings.Join(items, ",") + "}" + space
	})
}

func TestJSONIsOrdinaryToEveryObserver(t *testing.T) {
	program := compile(t, observers)
	var wide []string
	for i := range 5000 {
		wide = append(wide, fmt.Sprintf(`"k%d":%[1]d`, i))
	}
	for observer := range observerCount {
		observe(t, program, string(pushPayload(t)), observer)
		observe(t, program, strings.Repeat(`{"a":`, 60)+"1"+strings.Repeat("}", 60), observer)
	}
	observe(t, program, "{"+strings.Join(wide, ",")+"}", 0)
	observe(t, program, "{"+strings.Join(wide[:4000], ",")+"}", 0)
	observe(t, program, "{"+strings.Repeat(" ", 300)+"}", 0)
	for seed, texts := 0, jsonTexts(3); seed < 600 && !t.Failed(); seed++ {
		observe(t, program, texts.Example(seed), seed)
	}
}

func FuzzJSON(f *testing.F) {
	program := compile(f, observers)
	for seed, texts := 0, jsonTexts(2); seed < 20; seed++ {
		f.Add(texts.Example(seed), uint8(seed))
	}
	f.Fuzz(func(t *testing.T, body string, observer uint8) {
		if domain.IsJSON([]byte(body)) && strings.Count(body, "[")+strings.Count(body, "{") < 100 {
			observe(t, program, body, int(observer))
		}
	})
}
