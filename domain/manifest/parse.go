package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Parse reads a package.json. Its error is a *Faults that lists everything wrong with it.
func Parse(data []byte) (*Manifest, error) {
	faults := &Faults{}
	root, err := readJSON(data)
	if err != nil {
		faults.add("", "%v", err)
		return nil, faults
	}
	rules := manifestRule()
	var file struct {
		Name        string   `json:"name"`
		Description string   `json:"description"`
		Kody        Manifest `json:"kody"`
	}
	// What check returns has the types of these fields, so neither step can fail on a user's input.
	checked, err := json.Marshal(faults.check("", &rules, root))
	if err == nil {
		err = json.Unmarshal(checked, &file)
	}
	if err != nil {
		faults.add("", "cannot be read: %v", err)
		return nil, faults
	}

	m := &file.Kody
	m.Name = cmp.Or(file.Name, m.ID)
	m.Description = cmp.Or(m.Description, file.Description)
	m.Exports = faults.readExports(root.Get("exports"))
	faults.finishID(m)
	firstUse := map[string]int{}
	for i := range m.Webhooks {
		at := element("kody.webhooks", i)
		if faults.paths[at] {
			continue // not an object
		}
		w := &m.Webhooks[i]
		if first, used := firstUse[w.Name]; used {
			faults.add(at+".name", "%s is already the name of kody.webhooks[%d]", quote(w.Name), first)
		} else {
			firstUse[w.Name] = i
		}
		faults.finishWebhook(at, w, m.Exports)
	}
	faults.finishJobs(m)
	m.Ignored = ignoredKeys(root.Get("kody"), rules.field("kody"))
	if len(faults.List) > 0 {
		return nil, faults
	}
	return m, nil
}

func (f *Faults) finishID(m *Manifest) {
	switch {
	case m.Name == "":
		f.add("name", `is required, such as "@you/sentry-bridge"`)
	case m.ID == "" && !f.paths["name"]:
		m.ID = path.Base(m.Name)
		if rule := idRule(); !rule.pattern.MatchString(m.ID) {
			f.add("kody.id", "is required, since the name has capitals and a URL's segment has none; try %s",
				quote(strings.ToLower(m.ID)))
		}
	}
}

// finishWebhook checks the fields against each other, and fills in the defaults.
func (f *Faults) finishWebhook(at string, w *Webhook, exports map[string]string) {
	if w.Export != "" {
		w.Export = ExportKey(w.Export)
	}
	w.ResponseMode = cmp.Or(w.ResponseMode, Ack)
	w.InputMode = cmp.Or(w.InputMode, Request)
	w.ResponseFormat = cmp.Or(w.ResponseFormat, FormatJSON)
	w.RateLimitPerMinute = cmp.Or(w.RateLimitPerMinute, defaultRateLimit)
	f.finishRetry(at, &w.Retry)
	if len(w.Headers) == 0 {
		w.Headers = nil // as it comes back from an event
	}

	f.finishForward(at, w)
	if _, declared := exports[w.Export]; !declared && w.Export != "" {
		f.add(at+".export", `%s is not a key of "exports"; %s`, quote(w.Export), whyNoExport(w.Export, exports))
	}
	if w.ResponseMode == Ack && w.ResponseFormat != FormatJSON {
		f.add(at+".responseFormat", `needs "responseMode": "sync", since an ack answer has no result in it`)
	}
	if w.ResponseMode == Sync && w.Retry.MaxAttempts > 1 {
		f.add(at+".retry", `needs "responseMode": "ack"; in sync it is the caller who retries`)
	}
	if w.ResponseMode == Sync && w.AckStatus != 0 {
		f.add(at+".ackStatus", `needs "responseMode": "ack"; in sync, "responseFormat": "http" sets the status`)
	}
	if w.OverLimit == Queue && w.ResponseMode == Sync {
		f.add(at+".overLimit", `"queue" needs "responseMode": "ack", since a sync caller waits for its run`)
	}
	if w.OverLimit == Queue && !w.Verification.Verifies() {
		f.add(at+".overLimit", `"queue" needs "verification", or anyone with the URL could fill the queue`)
	}
	if w.InputMode == Params && slices.Contains(w.Methods, http.MethodGet) {
		f.add(at+".methods", `cannot have GET with "inputMode": "params", which reads the body`)
	}
	declaration := w.declaration()
	for _, problem := range declaration.Check() {
		f.add(at+"."+problem.Path, "%s", problem.Message)
	}
	declaration.FillDefaults()
}

func (f *Faults) finishRetry(at string, retry *Retry) {
	if retry.Never && retry.MaxAttempts > 1 {
		f.add(at+".retry.never", "does not go with a maxAttempts above 1; keep one")
	} else if retry.Never || retry.MaxAttempts == 1 {
		*retry = Retry{MaxAttempts: 1, Never: true}
	}
}

// readJSON returns the file's one JSON object. Its error is a phrase that follows the file's name.
func readJSON(data []byte) (gjson.Result, error) {
	if len(data) > MaxBytes {
		return gjson.Result{}, fmt.Errorf("is larger than %d MiB", MaxBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return gjson.Result{}, errors.New("is not UTF-8 text; save it as UTF-8")
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return gjson.Result{}, errors.New("is empty")
	}
	// Repeated keys are reported later, by path, and only where Hookwell reads them.
	err = json.Unmarshal(data, new(jsontext.Value), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return gjson.Result{}, syntaxError(data, err)
	}
	root := gjson.ParseBytes(data)
	if !root.IsObject() {
		return root, errors.New("must hold a JSON object")
	}
	return root, nil
}

func syntaxError(data []byte, err error) error {
	var syntax *jsontext.SyntacticError
	if !errors.As(err, &syntax) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("is not valid JSON: it ends too soon; is a closing bracket or quote missing?")
	}
	before, after := data[:syntax.ByteOffset], data[syntax.ByteOffset:]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	cause := strconv.Quote(syntax.Err.Error())
	cause = strings.ReplaceAll(cause[1:len(cause)-1], `\"`, `"`)
	next := bytes.TrimLeft(bytes.TrimPrefix(after, []byte(",")), " \t\r\n")
	afterComma := bytes.HasPrefix(after, []byte(",")) || bytes.HasSuffix(bytes.TrimSpace(before), []byte(","))
	switch {
	case bytes.HasPrefix(after, []byte("/")):
		cause = "JSON has no comments"
	case afterComma && len(next) > 0 && (next[0] == '}' || next[0] == ']'):
		cause = "JSON allows no comma after the last item"
	}
	return fmt.Errorf("is not valid JSON at line %d, column %d: %s", line, column, cause)
}
