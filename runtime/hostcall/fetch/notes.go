package fetch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hookwell/hookwell/domain"
)

// maxNotes bounds the placeholders that one run's log tells of. A sender can write any number.
const maxNotes = 5

// unfilled is a placeholder that was sent as text.
type unfilled struct {
	secret, host string
	place        domain.Place
	// missing says that there is no such secret, and clearText that only the lack of https was in the way.
	missing, clearText bool
}

// notes are what the owner is told of a run's placeholders. They go to the log, which the guest cannot read, so
// a package cannot tell a secret that is not approved for it from one that does not exist.
type notes struct {
	mu       sync.Mutex
	unfilled []unfilled
	more     bool
}

func (n *notes) add(u unfilled) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case slices.Contains(n.unfilled, u):
	case len(n.unfilled) < maxNotes:
		n.unfilled = append(n.unfilled, u)
	default:
		n.more = true
	}
}

// AppendNotes adds to a run's log a line for each placeholder that was not filled.
func (s *Session) AppendNotes(log []byte) []byte {
	s.notes.mu.Lock()
	defer s.notes.mu.Unlock()
	if len(s.notes.unfilled) == 0 {
		return log
	}
	// The log may lie in a larger buffer.
	if log = slices.Clone(log); len(log) > 0 && log[len(log)-1] != '\n' {
		log = append(log, '\n')
	}
	for _, u := range s.notes.unfilled {
		log = fmt.Appendf(log, "[hookwell] {{secret:%s}} went to %s as text. %s\n",
			u.secret, u.host, u.advice(s.grants.Name()))
	}
	if s.notes.more {
		log = append(log, "[hookwell] More placeholders went as text.\n"...)
	}
	return log
}

func (u unfilled) advice(pkg string) string {
	if u.clearText {
		return "A secret is not sent in clear text beyond the local network: use https."
	}
	return "If the export wrote it, and not a sender, fill it with: " + u.command(pkg)
}

// command returns what the owner runs to have the placeholder filled.
func (u unfilled) command(pkg string) string {
	command := approveCommand(u.secret, u.host, pkg, u.place)
	if u.missing {
		return "hookwell secret set " + u.secret + " && " + command
	}
	return command
}

// shellWord matches what a shell takes as it is. A field's name may be a sender's, and the owner pastes the command.
var shellWord = regexp.MustCompile(`^[\w.:-]+$`)

func approveCommand(secret, host, pkg string, place domain.Place) string {
	command := "hookwell secret approve " + secret + " " + domain.QuoteHost(host)
	switch {
	case domain.InHeaders.Covers(place):
	case domain.InURL.Covers(place):
		command += " --in url"
	case shellWord.MatchString(string(place)):
		command += " --in " + string(place)
	default:
		kind, _, _ := strings.Cut(string(place), ":")
		command += " --in " + kind + ":NAME"
	}
	return command + " --package " + pkg
}
