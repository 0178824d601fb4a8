package template

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPreparedTemplateActsAsAnyOther(t *testing.T) {
	const set = `{{define "part"}}<a title="{{.}}">{{end}}{{define "open"}}<a href="{{end}}{{template "part" .}}{{say .}}{{printf "%q" .}}`
	say := func(word string) FuncMap { return FuncMap{"say": func(s string) string { return word + s }} }
	execute := func(t *Template, name string) string {
		var out strings.Builder
		if name == "" {
			return fmt.Sprint(t.Execute(&out, `<"`), out.String())
		}
		return fmt.Sprint(t.ExecuteTemplate(&out, name, `<"`), out.String())
	}
	failure := func(_ *Template, err error) string { return fmt.Sprint(err) }
	for name, use := range map[string]func(*Template) string{
		"executed": func(t *Template) string { return execute(t, "") + execute(t, "") },
		"by name":  func(t *Template) string { return execute(t, "part") + execute(t, "open") + execute(t, "none") },
		"cloned": func(t *Template) string {
			return execute(Must(Must(t.Clone()).Parse(`{{define "part"}}new{{end}}`)), "")
		},
		"parsed again": func(t *Template) string { return execute(Must(t.Parse(`{{define "part"}}new{{end}}`)), "") },
		"replaced":     func(t *Template) string { t.New("part"); return execute(t, "part") },
		"new funcs":    func(t *Template) string { return execute(t, "") + execute(t.Funcs(say("bye")), "") },
		"too late":     func(t *Template) string { return execute(t, "") + failure(t.Clone()) + failure(t.Parse(".")) },
	} {
		plain, prepared := Must(New("page").Funcs(say("hi")).Parse(set)), Must(New("page").Funcs(say("hi")).Parse(set))
		if prepared.prepare(); len(prepared.prepared) != 2 {
			t.Fatalf("%d templates have a copy", len(prepared.prepared))
		}
		if got, want := use(prepared), use(plain); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}
