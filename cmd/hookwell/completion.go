package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Each script asks the binary what may follow the words so far, so none goes out of date. Where the answer
// is nothing, the shell completes file names.
const (
	bashCompletion = `_hookwell() {
	COMPREPLY=($(hookwell __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _hookwell hookwell
`
	zshCompletion = `#compdef hookwell
_hookwell() {
	local -a found
	found=(${(f)"$(hookwell __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _hookwell ]]; then _hookwell; else compdef _hookwell hookwell; fi
`
	fishCompletion = `function __hookwell_complete
	set -l words (commandline -opc)
	set -l current (commandline -ct)
	set -l found (hookwell __complete $words[2..-1] "$current" 2>/dev/null)
	if set -q found[1]
		printf '%s\n' $found
	else
		__fish_complete_path "$current"
	end
end
complete -c hookwell -f -a '(__hookwell_complete)'
`
)

func (c *completionCmd) Run() error {
	_, err := fmt.Print(map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[c.Shell])
	return err
}

// completeCmd is what the scripts call.
type completeCmd struct {
	Words []string `arg:"" optional:""`
}

func (c *completeCmd) Run(command *kong.Context) error {
	for _, word := range completions(command.Model.Node, c.Words) {
		fmt.Println(word)
	}
	return nil
}

// completions returns what the last of a command line's words may become.
func completions(node *kong.Node, words []string) (found []string) {
	if len(words) == 0 {
		return nil
	}
	var wantsValue *kong.Flag
	for _, word := range words[:len(words)-1] {
		wantsValue = nil
		if at := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); at >= 0 {
			node = node.Children[at]
		} else if at := slices.IndexFunc(node.Flags, func(flag *kong.Flag) bool { return "--"+flag.Name == word && !flag.IsBool() }); at >= 0 {
			wantsValue = node.Flags[at]
		}
	}
	current := words[len(words)-1]
	switch {
	case wantsValue != nil:
		found = wantsValue.EnumSlice()
	case strings.HasPrefix(current, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			found = append(found, "--"+flag.Name)
		}
	case len(node.Positional) > 0:
		found = node.Positional[0].EnumSlice()
	default:
		for _, child := range node.Children {
			if !child.Hidden {
				found = append(found, child.Name)
			}
		}
	}
	return slices.DeleteFunc(found, func(word string) bool { return word == "" || !strings.HasPrefix(word, current) })
}
