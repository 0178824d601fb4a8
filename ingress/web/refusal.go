package web

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/hookwell/hookwell/domain"
)

const (
	// fromField holds the address of the page that a form is on.
	fromField = "from"
	// refusalID is the id of a refusal's message, to which the browser scrolls.
	refusalID = "refusal"
)

var (
	errSignedOut = domain.Errorf(domain.CodeUnauthorized,
		"your session had ended, so nothing was done. Send the form again if you still want it")
	errStaleForm = domain.Errorf(domain.CodeForbidden,
		"this form is from an earlier session, so nothing was done. Send it again if you still want it")
)

// refusal is why a form did not work, with what is needed to show the form again as it was sent.
type refusal struct {
	Message string
	Remedy  remedy
	// Asks says that the form is only held back until its warning has been read.
	Asks   bool
	action string
	fields url.Values
}

// remedy is a link to where the cause of a refusal can be put right.
type remedy struct{ Label, Link string }

// from returns the address of the page from which the form was sent, or "".
func (r *request) from() string {
	if from := r.PostForm.Get(fromField); ownPage.MatchString(from) {
		return from
	}
	return ""
}

// back returns the address of the page from which the form was sent, with its filters, or else that of another.
func (r *request) back(otherwise string) string { return cmp.Or(r.from(), otherwise) }

// refuse sends the browser to a page that shows an error at the form, with the fields as they were sent.
func (r *request) refuse(err error, page string) error {
	page, _, _ = strings.Cut(page, "#")
	r.keepRefusal(err, page)
	return r.redirect(page + "#" + refusalID)
}

func (r *request) keepRefusal(err error, page string) {
	refused := &refusal{action: r.URL.Path, fields: maps.Clone(r.PostForm), Asks: errors.Is(err, errNoConsent)}
	for _, name := range r.route.secretFields {
		refused.fields.Del(name)
	}
	refused.Message, refused.Remedy = r.withRemedy(r.explain(err))
	r.putFlash(page, flash{Refusal: refused})
}

// advice matches the end of one of control's messages that tells which command to run, and that command's words.
var advice = regexp.MustCompile("(?:: [a-z ]+| until the owner runs) `hookwell ([a-z]+) ([^`]+)`$")

// withRemedy replaces the command that a message advises with a link, if a page does what the command does.
func (r *request) withRemedy(message string) (string, remedy) {
	match := advice.FindStringSubmatch(message)
	if match == nil || r.caller.Account == nil {
		return r.withOwnCommands(message), remedy{}
	}
	words := append(strings.Fields(match[2]), "", "", "")
	var link remedy
	switch noun, verb := match[1], words[0]; {
	case noun == "secret" && verb == "set":
		link = remedy{"Set it", secretFormPath(words[1])}
	case noun == "secret" && verb == "approve":
		link = remedy{"Approve it", secretsPath}
	case noun == "secret":
		link = remedy{"See the secrets", secretsPath}
	case noun == "webhook" && words[2] != "":
		link = remedy{"Go to " + words[2], cardPath(r.caller.Account, words[1], words[2])}
	case verb == "list":
		// The page from which the form was sent is that list.
	default:
		return r.withOwnCommands(message), remedy{}
	}
	return strings.TrimSuffix(message, match[0]), link
}

// secretFormPath returns the address of the form that sets a secret.
func secretFormPath(name string) string {
	return secretsPath + "?name=" + url.QueryEscape(name) + "#new"
}

// cardPath returns the address of a webhook's card, on whichever page of its package's settings it is.
func cardPath(account *domain.Account, kodyID, webhook string) string {
	name := url.QueryEscape(webhook)
	return settingsPath(account, kodyID) + "?webhook=" + name + "#webhook-" + name
}
