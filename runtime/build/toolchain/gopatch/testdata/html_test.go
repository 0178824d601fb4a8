package template

import (
	"fmt"
	"strings"
	"testing"
	"text/template/parse"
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
		"nodes cut":    func(t *Template) string { t.Tree.Root.Nodes = t.Tree.Root.Nodes[:1]; return execute(t, "") },
		"text edited": func(t *Template) string {
			t.Lookup("part").Tree.Root.Nodes[0].(*parse.TextNode).Text[1] = 'b'
			return execute(t, "")
		},
		"string edited": func(t *Template) string {
			t.Tree.Root.Nodes[2].(*parse.ActionNode).Pipe.Cmds[0].Args[1].(*parse.StringNode).Text = "%x"
			return execute(t, "")
		},
		"tree removed": func(t *Template) string { t.Tree = nil; return execute(t, "") },
		"too late":     func(t *Template) string { return execute(t, "") + failure(t.Clone()) + failure(t.Parse(".")) },
	} {
		plain, prepared := Must(New("page").Funcs(say("hi")).Parse(set)), Must(New("page").Funcs(say("hi")).Parse(set))
		if prepared.prepare(); len(prepared.prepared) != 2 || prepared.treesEdited() {
			t.Fatalf("%d templates have a copy", len(prepared.prepared))
		}
		if got, want := use(prepared), use(plain); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}
