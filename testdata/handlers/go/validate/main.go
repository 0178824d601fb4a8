// This export decodes a GitHub push into structs, and checks them.
package main

import (
	"errors"
	"net/mail"
	"net/url"
	"regexp"
	"strings"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

type person struct{ Name, Email, Username string }

type commit struct {
	ID, Message, URL         string
	Timestamp                time.Time
	Author                   person
	Added, Removed, Modified []string
}

type push struct {
	Ref        string
	Forced     bool
	Repository struct {
		ID       int64
		FullName string `json:"full_name"`
		Private  bool
		URL      string `json:"html_url"`
	}
	Pusher     person
	Commits    []commit
	HeadCommit *commit `json:"head_commit"`
}

var sha = regexp.MustCompile(`^[0-9a-f]{40}$`)

func main() { hookwell.Handle(handle) }

func (c *commit) check() error {
	if !sha.MatchString(c.ID) || c.Author.Name == "" {
		return errors.New("a commit has no proper id or author")
	}
	_, addressErr := mail.ParseAddress(c.Author.Email)
	_, urlErr := url.ParseRequestURI(c.URL)
	return errors.Join(addressErr, urlErr)
}

func handle(_ *hookwell.Delivery, p push) (map[string]any, error) {
	if !strings.HasPrefix(p.Ref, "refs/") || p.Repository.ID <= 0 {
		return nil, errors.New("this is no push")
	}
	_, addressErr := mail.ParseAddress(p.Pusher.Email)
	_, urlErr := url.ParseRequestURI(p.Repository.URL)
	faults, files := []error{addressErr, urlErr}, 0
	for _, c := range p.Commits {
		faults = append(faults, c.check())
		files += len(c.Added) + len(c.Removed) + len(c.Modified)
	}
	if p.HeadCommit != nil {
		faults = append(faults, p.HeadCommit.check())
	}
	return map[string]any{"repository": p.Repository.FullName, "files": files}, errors.Join(faults...)
}
