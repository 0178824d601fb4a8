package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

//go:embed static/*.css static/app.js static/logo.svg templates
var files embed.FS

// parseTemplates returns, by name, each file of templates joined with those in templates/shared.
func (s *site) parseTemplates() (map[string]*template.Template, error) {
	assets, err := assetPaths()
	if err != nil {
		return nil, err
	}
	shared, err := template.New("layout.html").Funcs(template.FuncMap{
		"asset": func(name string) string { return assets[name] },
		"args":  args, "prose": prose, "count": count, "plural": plural, "size": size, "diskSize": diskSize, "micros": micros, "hooksLabel": hooksLabel,
		"ago": s.ago, "outcome": outcomeName, "outcomes": domain.Outcomes, "why": why, "troubleKind": troubleKind, "failure": failureWords,
		"settings": settingsPath, "card": cardPath, "harmsDigest": harmsDigest, "namesAnAddress": domain.NamesAnAddress,
		"secretForm":  secretFormPath,
		"minPassword": func() int { return control.MinPasswordLength },
	}).ParseFS(files, "templates/shared/*.html")
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "templates/*.html")
	pages := map[string]*template.Template{}
	for _, name := range names {
		page, err := template.Must(shared.Clone()).ParseFS(files, name)
		if err != nil {
			return nil, err
		}
		pages[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return pages, err
}

// assetPaths gives each static file an address that changes with its content, so that browsers may keep it for good.
func assetPaths() (map[string]string, error) {
	names, err := fs.Glob(files, "static/*")
	paths := map[string]string{}
	for _, name := range names {
		content, err := files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(content)
		paths[path.Base(name)] = "/" + name + "?v=" + hex.EncodeToString(sum[:6])
	}
	return paths, err
}

func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	http.ServeFileFS(w, r, files, "static/"+path.Base(r.PathValue("file")))
}

// args gives a shared template several arguments, as names and values in turn.
func args(pairs ...any) map[string]any {
	named := make(map[string]any, len(pairs)/2)
	for i := 0; i < len(pairs); i += 2 {
		named[fmt.Sprint(pairs[i])] = pairs[i+1]
	}
	return named
}
