package main

import "fmt"

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each script has the shell run the binary with the line so far in COMP_LINE, which main answers, so none goes out
// of date. Where the answer is nothing, the shell completes file names.
var completionScripts = map[string]string{
	"bash": "complete -o default -C hookwell hookwell",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C hookwell hookwell",
	"fish": `complete -c hookwell -a '(env COMP_LINE=(commandline -cp) hookwell)'`,
}

func (c *completionCmd) Run() error {
	_, err := fmt.Println(completionScripts[c.Shell])
	return err
}
