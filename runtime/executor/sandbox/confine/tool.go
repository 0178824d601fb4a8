package confine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// toolFlag marks a copy of this program that confines itself and then becomes another program.
const toolFlag = "--hookwell-tool"

// Tool says what another program, such as a compiler, may do, and with it every process that it starts. A path
// is a file or a whole directory, and need not exist.
type Tool struct {
	// Read can be read and run, and Write can also be changed. In List only the names of files can be read.
	Read, Write, List []string
	// Download allows sockets, and any mode for what is unpacked. It is not for a tool that runs a stranger's code.
	Download bool
}

// Command returns a command that runs the program at a path under these rules, with no environment but its Env. It
// needs CanConfineTools. No process can leave the command's process group, so a signal to the group ends them all.
func (t Tool) Command(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	rules, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	return Command(ctx, append([]string{toolFlag, string(rules), program}, args...)...)
}

// The copy begins here and not in main, so that no program that can start one can forget to be one.
func init() {
	if len(os.Args) > 3 && os.Args[1] == toolFlag {
		fmt.Fprintf(os.Stderr, "cannot run %s confined: %v\n", os.Args[3], becomeTool(os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

// becomeTool returns only if it fails.
func becomeTool(rules string, command []string) error {
	var t Tool
	if err := json.Unmarshal([]byte(rules), &t); err != nil {
		return err
	}
	if _, err := KeepOnly(); err != nil {
		return err
	}
	if err := t.restrict(); err != nil {
		return err
	}
	return syscall.Exec(command[0], command, os.Environ())
}
