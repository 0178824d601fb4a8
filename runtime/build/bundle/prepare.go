package bundle

import (
	"embed"
	"regexp"
)

// Some libraries leave work for their first use, and every run would do it again. A few lines are added to these, which
// have that work done before the snapshot, through __hookwell.prepare. It depends on no delivery and changes no result.
//
//go:embed prepare/*.js
var preparations embed.FS

// preparation is a change to one file of a library. A version of the library that lacks the pattern is left as it is.
type preparation struct {
	file, pattern *regexp.Regexp
	// replacement has no line break, so that traces keep their line numbers.
	replacement string
	// appended names a file of the folder prepare.
	appended string
}

func prepare(file, pattern, replacement, appended string) preparation {
	return preparation{regexp.MustCompile(`node_modules/` + file + `$`), regexp.MustCompile(pattern), replacement, appended}
}

var libraryPreparations = []preparation{
	prepare(`zod/v4/core/core\.c?js`, `init\(inst, def\);`, `$0 prepareSchema(inst);`, "zod.js"),
	// Compiling a parser takes as long as using it fifty times, so zod's other parser serves a schema that has none.
	prepare(`zod/v4/core/schemas\.c?js`, `fastEnabled && ctx\?\.async === false`, `(fastpass || ctx?.preparing) && $0`, ""),
	prepare(`handlebars/dist/cjs/handlebars\.js`, `var inst = create\(\);`, `$0 prepareTemplates(inst);`, "handlebars.js"),
	prepare(`mustache/mustache\.m?js`, `mustache\.Writer = Writer;`, `$0 prepareTemplates(mustache);`, "mustache.js"),
}

// withPreparation returns a file's code, changed if it is one of libraryPreparations.
func withPreparation(name, code string) string {
	for _, p := range libraryPreparations {
		if p.file.MatchString(name) && len(p.pattern.FindAllStringIndex(code, 2)) == 1 {
			appended, _ := preparations.ReadFile("prepare/" + p.appended) // It is empty if there is none.
			return p.pattern.ReplaceAllString(code, p.replacement) + "\n" + string(appended)
		}
	}
	return code
}
