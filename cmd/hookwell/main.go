// Hookwell receives webhooks, logs each durably, and runs its export in a WebAssembly sandbox.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"

	"github.com/hookwell/hookwell/runtime/executor/sandbox"
)

// cli lists every command. Each leaf has an example tag, which --help prints.
type cli struct {
	Demo   demoCmd   `cmd:"" group:"Run" help:"Try Hookwell on a scratch directory." example:"hookwell demo"`
	Serve  serveCmd  `cmd:"" group:"Run" help:"Receive webhooks and run their exports." example:"hookwell serve --origin https://hooks.example.com"`
	Worker workerCmd `cmd:"" group:"Run" help:"Run exports for a server, over NATS. It needs a worker token in HOOKWELL_TOKEN." example:"hookwell worker --nats nats://nats.example.com:4222 --slots 128"`
	MCP    mcpCmd    `cmd:"" name:"mcp" group:"Run" help:"Give an agent the running server's tools, over standard input and output." example:"hookwell mcp --data ~/.hookwell"`

	Init    initCmd    `cmd:"" group:"Develop" help:"Write a new package that works as it stands." example:"hookwell init my-package --lang ts"`
	Run     runCmd     `cmd:"" group:"Develop" help:"Run one delivery in the sandbox, with no server." example:"hookwell run ./my-package hello --body payload.json"`
	Dev     devCmd     `cmd:"" group:"Develop" help:"Keep a package live on a scratch server, rebuilt on every save." example:"hookwell dev ./my-package"`
	Publish publishCmd `cmd:"" group:"Develop" help:"Build a package and make it live." example:"hookwell publish ./my-package"`
	Send    sendCmd    `cmd:"" group:"Develop" help:"Send a webhook a delivery, signed as its sender would." example:"hookwell send my-package github --body push.json"`
	Listen  listenCmd  `cmd:"" group:"Develop" help:"Bring a webhook's deliveries to this machine, for a URL or a command." example:"hookwell listen my-package github --to http://localhost:3000/webhook\nhookwell listen my-package github --destination box --exec ./deploy.sh"`

	Package    packageCmd    `cmd:"" group:"Manage" help:"Manage packages."`
	Secret     secretCmd     `cmd:"" group:"Manage" help:"Manage secrets."`
	Var        varCmd        `cmd:"" group:"Manage" help:"Manage packages' variables."`
	Storage    storageCmd    `cmd:"" group:"Manage" help:"Read and correct packages' storage."`
	Webhook    webhookCmd    `cmd:"" group:"Manage" help:"Manage webhooks' URLs."`
	Deliveries deliveriesCmd `cmd:"" group:"Manage" help:"List deliveries, newest first." example:"hookwell deliveries my-package github --follow\nhookwell deliveries --search cus_123"`
	Delivery   deliveryCmd   `cmd:"" group:"Manage" help:"Show a delivery with its runs' results and logs." example:"hookwell delivery dlv_42\nhookwell delivery dlv_42 --body > body.json"`
	Failures   failuresCmd   `cmd:"" group:"Manage" help:"List the failures that wait, by cause." example:"hookwell failures my-package"`
	Job        jobCmd        `cmd:"" group:"Manage" help:"List and run the jobs that packages declare."`
	Waiting    waitingCmd    `cmd:"" group:"Manage" help:"List the follow-up runs that wait for their time, soonest first." example:"hookwell waiting my-package"`
	Retry      retryCmd      `cmd:"" group:"Manage" help:"Run failed or waiting deliveries now, on the package's current version." example:"hookwell retry dlv_42\nhookwell retry --package my-package --since 2h"`
	Dismiss    dismissCmd    `cmd:"" group:"Manage" help:"Cancel deliveries that wait, and drop the bodies of those that failed." example:"hookwell dismiss dlv_42\nhookwell dismiss --package my-package --until 24h"`
	Erase      eraseCmd      `cmd:"" group:"Manage" help:"Destroy the bodies, results, logs and recordings of deliveries. Their events stay." example:"hookwell erase dlv_42\nhookwell erase --sender-id evt_123\nhookwell erase --package my-package --until 2027-01-01 --dry-run"`
	User       userCmd       `cmd:"" group:"Manage" help:"Manage users, as the operator."`
	Workers    workersCmd    `cmd:"" group:"Manage" help:"List the workers, as the operator." example:"hookwell workers"`
	Token      tokenCmd      `cmd:"" group:"Manage" help:"Manage tokens for the API and MCP."`

	Destinations destinationsCmd `cmd:"" group:"Manage" help:"List where webhooks forward to, and how each destination stands." example:"hookwell destinations my-package"`

	Audit      auditCmd      `cmd:"" group:"Operate" help:"Read, prove and replay the log."`
	Backup     backupCmd     `cmd:"" group:"Operate" help:"Write a backup, whether or not the server is running." example:"hookwell backup hookwell.tar.gz"`
	Restore    restoreCmd    `cmd:"" group:"Operate" help:"Make a new data directory from a backup." example:"hookwell restore hookwell.tar.gz --data /var/lib/hookwell"`
	Rebuild    rebuildCmd    `cmd:"" group:"Operate" help:"Make the projections again from the log, whether or not the server is running." example:"hookwell rebuild"`
	Version    versionCmd    `cmd:"" group:"Operate" help:"Print the version." example:"hookwell version"`
	Completion completionCmd `cmd:"" group:"Operate" help:"Print a script that makes a shell complete commands and flags." example:"hookwell completion bash > ~/.local/share/bash-completion/completions/hookwell"`
}

func main() {
	sandbox.RunIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parser := newParser(&cli{})
	kongplete.Complete(parser)
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	} else if os.Args[1] == "--version" {
		os.Args[1] = "version"
	}
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		fail(fmt.Errorf("%w: see --help", err), 2)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(); err != nil {
		fail(err, 1)
	}
}

func newParser(commands *cli) *kong.Kong {
	return kong.Must(commands,
		kong.Name("hookwell"),
		kong.Description("Receives webhooks, logs each durably, and runs its export in a WebAssembly sandbox."),
		kong.DefaultEnvars("HOOKWELL"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Help(helpWithExample),
	)
}

func helpWithExample(options kong.HelpOptions, ctx *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil {
		return err
	}
	node := ctx.Selected()
	if node == nil {
		node = ctx.Model.Node
	}
	if leaves := node.Leaves(true); len(leaves) > 0 {
		node = leaves[0]
	}
	_, err := fmt.Fprintf(ctx.Stdout, "\nExample:\n%s\n", indent(node.Tag.Get("example")))
	return err
}

func fail(err error, code int) {
	fmt.Fprintln(os.Stderr, "hookwell:", printable(err.Error()))
	os.Exit(code)
}
