package main

import (
	"regexp"
	"strings"

	"github.com/hookwell/hookwell/runtime/build/scaffold"
)

type initCmd struct {
	Dir  string `arg:"" help:"The directory to write it in."`
	Lang string `help:"The language: ts, go or rust." default:"ts"`
}

func (c *initCmd) Run() error {
	if err := scaffold.Write(c.Dir, c.Lang); err != nil {
		return err
	}
	dir := shellWord(c.Dir)
	say("Wrote the package %s, with the webhook %s and a sample %s.\n\nNext:", scaffold.ID(c.Dir), scaffold.Webhook, scaffold.Payload)
	say("  hookwell run %s %s    # one delivery, with no server", dir, scaffold.Webhook)
	say("  hookwell dev %s    # a URL to send to, rebuilt on every save", dir)
	say("  hookwell publish %s    # to a running `hookwell serve`", dir)
	return nil
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes a word of a command that is printed to be pasted.
func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
