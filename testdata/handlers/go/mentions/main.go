// This export turns a Slack message into plain text, and finds who and what it names.
package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

type callback struct{ Event struct{ Text string } }

var (
	user     = regexp.MustCompile(`<@(\w+)>`)
	link     = regexp.MustCompile(`<([^|>]+)(?:\|([^>]+))?>`)
	ticket   = regexp.MustCompile(`\b[A-Z]+-\d+\b`)
	entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

func main() { hookwell.Handle(handle) }

func handle(_ *hookwell.Delivery, message callback) (map[string]any, error) {
	var users []string
	for _, match := range user.FindAllStringSubmatch(message.Event.Text, -1) {
		users = append(users, match[1])
	}
	plain := entities.Replace(link.ReplaceAllStringFunc(user.ReplaceAllString(message.Event.Text, "someone"), func(found string) string {
		target, label, _ := strings.Cut(strings.Trim(found, "<>"), "|")
		return cmp.Or(label, target)
	}))
	tickets := ticket.FindAllString(plain, -1)
	slices.Sort(tickets)
	words := strings.FieldsFunc(strings.ToLower(plain), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	slug := strings.Join(words[:min(6, len(words))], "-")
	return map[string]any{"users": users, "tickets": slices.Compact(tickets), "slug": slug, "words": len(words)}, nil
}
