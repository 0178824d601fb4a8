// Package intl has what the prelude's Intl cannot compute: facts about locales, time zones, and collation.
//
// The facts are those of the Unicode CLDR. The folder generate finds them and says what form they have.
package intl

//go:generate node generate/main.mjs

import (
	"embed"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The sandbox can read no file.

	"github.com/tidwall/gjson"
)

//go:embed cldr/*.json
var files embed.FS

// locales has the facts of each locale, and under "root" those that all share. Each is read at its first use.
var locales = sync.OnceValue(func() map[string]func() map[string]gjson.Result {
	all := map[string]func() map[string]gjson.Result{}
	names, _ := fs.Glob(files, "cldr/*.json") // The pattern is valid.
	for _, name := range names {
		all[name[len("cldr/"):len(name)-len(".json")]] = sync.OnceValue(func() map[string]gjson.Result {
			text, _ := files.ReadFile(name) // It has just been listed.
			return gjson.ParseBytes(text).Map()
		})
	}
	return all
})

// Fact returns a fact about a locale or, failing that, its language. It does not exist if neither has it.
func Fact(locale, key string) gjson.Result {
	language, _, _ := strings.Cut(locale, "-")
	for _, name := range []string{locale, language} {
		if facts := locales()[name]; facts != nil && facts()[key].Exists() {
			return facts()[key]
		}
	}
	return gjson.Result{}
}

var zones sync.Map // IANA name → *time.Location

// Offset returns how many seconds a zone is ahead of UTC at a moment.
func Offset(zone string, at time.Time) (int, error) {
	location, known := zones.Load(zone)
	if !known {
		if Fact("root", "zone/"+strings.ToLower(zone)).Get("0").Str != zone {
			return 0, errors.New("there is no such time zone")
		}
		loaded, err := time.LoadLocation(zone)
		if err != nil {
			return 0, err
		}
		location, _ = zones.LoadOrStore(zone, loaded)
	}
	_, seconds := at.In(location.(*time.Location)).Zone()
	return seconds, nil
}
