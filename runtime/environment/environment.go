// Package environment gives a run its package's variables and exposed secrets, and keeps those secrets out of all
// that is kept or shown of the run.
package environment

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/projections/catalog"
	"github.com/hookwell/hookwell/runtime/executor"
)

// Environment has values by name. The zero value is empty.
type Environment struct {
	Variables map[string]string `json:"variables,omitempty"`
	// Secrets go to the executor and nowhere else.
	Secrets map[string]string `json:"-"`
	// revisions are those of Secrets.
	revisions map[string]uint64
}

// errChanging is met when the vault is ahead of the catalog, which lasts for a moment.
var errChanging = domain.Errorf(domain.CodeConflict, "the package's environment is being changed: try again")

// Of returns the environment of one version of a package.
func Of(from *catalog.Catalog, pkg *domain.Package, version int) (Environment, error) {
	if pkg == nil || len(pkg.Variables)+len(pkg.Exposed) == 0 {
		return Environment{}, nil
	}
	revisions := map[string]uint64{}
	from.Read(func(state *domain.Catalog) {
		// The exposures are read with the revisions, or a value could go out under an exposure that it has ended.
		if pkg = state.Packages.ByID(pkg.ID); pkg == nil {
			return
		}
		for name, firstVersion := range pkg.Exposed {
			if secret := state.Secrets.Named(pkg.Account, name); secret != nil && version >= firstVersion {
				revisions[name] = secret.Revision
			}
		}
	})
	if pkg == nil {
		return Environment{}, errChanging
	}
	variables, errVariables := Values(from, pkg.Variables)
	secrets, errSecrets := Values(from, revisions)
	return Environment{variables, secrets, revisions}, errors.Join(errVariables, errSecrets)
}

// Values reads variables or secrets from the vault, given their revisions by name.
func Values(from *catalog.Catalog, revisions map[string]uint64) (map[string]string, error) {
	values := make(map[string]string, len(revisions))
	for name, revision := range revisions {
		value, found, err := from.SecretValue(revision)
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, errChanging
		}
		values[name] = string(value)
	}
	return values, nil
}

// AddTo records the exposed secrets in a run's effects, and takes them out of the names of its hosts.
func (e Environment) AddTo(effects *domain.Effects) {
	for name, revision := range e.revisions {
		effects.AddExposed(name, revision)
		value := strings.ToLower(e.Secrets[name])
		for _, host := range slices.Collect(maps.Keys(effects.Hosts)) {
			if masked := strings.ReplaceAll(host, value, scrub.Mask); masked != host && len(value) >= minSecretInHost {
				effects.MaskHost(host, masked)
			}
		}
	}
}

// minSecretInHost keeps a short value, which any name might hold, from hiding where a run went.
const minSecretInHost = 12

// Text returns the environment as executor.Run has it. Equal environments have equal texts.
func (e Environment) Text() string { return textOf(e.Variables) + textOf(e.Secrets) }

func textOf(values map[string]string) string {
	if len(values) == 0 {
		return ""
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text.WriteString(name + "=" + values[name] + "\x00")
	}
	return text.String()
}

// Scrub takes the exposed secrets out of a run's result, logs and detail, and makes its recording one for Open.
func (e Environment) Scrub(outcome *executor.Outcome) {
	if len(outcome.Recording) > 0 && len(e.Variables)+len(e.Secrets) > 0 {
		outcome.Recording = e.seal(outcome.Recording)
	}
	if len(e.Secrets) == 0 {
		return
	}
	scrubber := e.scrubber()
	if len(outcome.Result) > 0 {
		outcome.Result = scrubber.JSON(outcome.Result)
	}
	outcome.Detail = string(scrubCut(scrubber, []byte(outcome.Detail), executor.DetailCutNotice))
	outcome.Logs = scrubCut(scrubber, outcome.Logs, executor.LogCutNotice)
}

// ScrubJSON takes the exposed secrets out of the strings of some JSON.
func (e Environment) ScrubJSON(text []byte) []byte {
	if len(e.Secrets) == 0 {
		return text
	}
	return e.scrubber().JSON(text)
}

func (e Environment) scrubber() *scrub.Scrubber {
	var values [][]byte
	for _, value := range e.Secrets {
		values = append(values, []byte(value))
	}
	return scrub.New(values...)
}

// scrubCut scrubs a text that may have been cut in the middle of a secret, at its end or before a notice.
func scrubCut(scrubber *scrub.Scrubber, text []byte, notice string) []byte {
	parts := bytes.Split(text, []byte(notice))
	for i, part := range parts {
		parts[i] = scrubber.Cut(part)
	}
	return bytes.Join(parts, []byte(notice))
}
