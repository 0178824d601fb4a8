package domain

import (
	"regexp"
	"strings"
)

// maxProvenanceBytes bounds a package's version, as npm does, and its path.
const maxProvenanceBytes = 256

// Provenance says which source a release was built from. It is its publisher's word, since the server gets only
// what was built.
type Provenance struct {
	// PackageVersion is the version in package.json.
	PackageVersion string `json:"package_version,omitempty"`
	Git            *Git   `json:"git,omitzero"`
}

// Git places a package's directory in a repository.
type Git struct {
	Commit string `json:"commit"`
	// Clean says that no file under Path differed from the commit or was new, but for those that git ignores.
	Clean bool `json:"clean"`
	// Path is empty for the repository's root.
	Path string `json:"path,omitempty"`
}

var gitCommit = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// NewProvenance refuses a commit that is not one. It shortens text that is too long to keep.
func NewProvenance(packageVersion string, git *Git) (Provenance, error) {
	shortened := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxProvenanceBytes)], "") }
	p := Provenance{PackageVersion: shortened(packageVersion)}
	if git == nil {
		return p, nil
	}
	if !gitCommit.MatchString(git.Commit) {
		return p, Invalid("%.70q is not the whole hash of a git commit", git.Commit)
	}
	p.Git = &Git{git.Commit, git.Clean, shortened(git.Path)}
	return p, nil
}

func (p Provenance) isClean() bool { return p.Git != nil && p.Git.Clean }

// Improves reports whether the same code is worth a new version for this provenance in place of the live one: it has
// another package version, or is the first that leads to a commit with exactly its source.
func (p Provenance) Improves(live Provenance) bool {
	isRenumbered := live.PackageVersion != "" && p.PackageVersion != live.PackageVersion
	return isRenumbered || p.isClean() && !live.isClean()
}

// From returns words to follow a version's number, or "" if nothing is known.
func (p Provenance) From() string {
	if source := p.Describe(); source != "" {
		return ", from " + source
	}
	return ""
}

// Describe returns words such as "1.2.0, commit 0123456789ab with changes", or "" if nothing is known.
func (p Provenance) Describe() string {
	var parts []string
	if p.PackageVersion != "" {
		parts = append(parts, p.PackageVersion)
	}
	if p.Git != nil {
		commit := "commit " + p.Git.Commit[:min(len(p.Git.Commit), 12)]
		if !p.Git.Clean {
			commit += " with changes"
		}
		parts = append(parts, commit)
	}
	return strings.Join(parts, ", ")
}
