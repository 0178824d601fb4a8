package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/runtime/build/jsengine"
)

type devCmd struct {
	Dir    string `arg:"" help:"The directory with the package.json." type:"path"`
	Listen string `help:"The address for senders. The default is the last one, at first 127.0.0.1:8787, or any port if that is taken."`
	Origin string `help:"Where senders reach --listen, such as a tunnel's address." placeholder:"URL"`
	NewURL bool   `name:"new-url" env:"-" help:"Replace the URLs and generated secrets, which otherwise stay from one start to the next."`
	grantFlags
	buildFlags
}

// devLoop keeps a directory's package live on a scratch server.
type devLoop struct {
	*devCmd
	client  *api.Client
	dataDir string
	grants  localGrants

	live atomic.Pointer[control.Published]
	// fault is why the last build failed, if it did.
	fault string
}

func (c *devCmd) Run(ctx context.Context) error {
	grants, err := c.grants()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(c.Dir, "package.json")); err != nil {
		return fmt.Errorf("%s has no package.json: `hookwell init DIR --lang ts` writes a package to start from", c.Dir)
	}
	// Nobody needs to find the admin listener, so it does not compete for its usual port.
	identity := loadDevIdentity(c.Dir, c.NewURL)
	config := server.Config{
		Listen: identity.address(c.Listen), AdminListen: anyPort, Origin: c.Origin, JSEngine: c.JSEngine, Seed: identity.Seed,
	}
	return withScratchServer(ctx, config, func(s *server.Server, dataDir string) error {
		identity.keep(s.IngressAddr)
		d := &devLoop{devCmd: c, client: s.Local, dataDir: dataDir, grants: grants}
		say("Watching %s. Ctrl-C stops the server and deletes its data.", c.Dir)
		tasks, running := errgroup.WithContext(ctx)
		tasks.Go(func() error { return watch(running, c.Dir, func() error { return d.rebuild(running) }) })
		tasks.Go(func() error {
			return follow(running, s.Local, control.DeliveryFilter{}, false)
		})
		go d.sendOnEnter(running)
		if err := tasks.Wait(); ctx.Err() == nil {
			return err
		}
		return nil
	})
}

// rebuild publishes the directory. It fails only for what no save could mend.
func (d *devLoop) rebuild(ctx context.Context) error {
	began, live := time.Now(), d.live.Load()
	published, err := publishDir(ctx, d.client, d.Dir, d.options(d.dataDir))
	if err != nil {
		if ctx.Err() != nil || live == nil && errors.Is(err, jsengine.ErrMissing) {
			return err
		}
		d.showFault(err.Error(), live)
		return nil
	}
	if published.Unchanged && d.fault == "" && live != nil && live.PackageID == published.PackageID {
		return nil
	}
	news, err := d.open(ctx, &published)
	if err != nil {
		return err
	}
	d.fault = ""
	d.live.Store(&published)
	say("%s  %s version %d is live, after %v.%s", time.Now().Format(time.TimeOnly), published.KodyID, published.Version,
		time.Since(began).Round(time.Millisecond), news)
	return nil
}

// showFault says each fault once: this output may be going to a file in the watched directory.
func (d *devLoop) showFault(fault string, live *control.Published) {
	if fault == d.fault {
		return
	}
	d.fault = fault
	state := "nothing is live yet"
	if live != nil {
		state = fmt.Sprintf("version %d stays live", live.Version)
	}
	say("%s  The build failed, and %s:\n%s", time.Now().Format(time.TimeOnly), state, indent(fault))
}

// open gives a version its hosts, signing secrets and URLs, and describes what is new.
func (d *devLoop) open(ctx context.Context, p *control.Published) (news string, err error) {
	if p.PackageInfo, err = d.grants.give(ctx, d.client, p.PackageInfo); err != nil {
		return "", err
	}
	var lines []string
	for _, host := range p.PendingHosts {
		lines = append(lines, fmt.Sprintf("It asks for %s: start with --allow %s to let it fetch from there.", host, shellWord(host)))
	}
	generated, minted := map[string]bool{}, ""
	for _, webhook := range p.Webhooks {
		if !webhook.Minted {
			ref := control.WebhookRef{Package: p.PackageID, Webhook: webhook.Name}
			if _, err := api.MintWebhook.Call(ctx, d.client, ref); err != nil {
				return "", err
			}
			revealed, err := api.RevealWebhook.Call(ctx, d.client, ref)
			if err != nil {
				return "", err
			}
			minted, lines = cmp.Or(minted, webhook.Name), append(lines, webhook.Name+": "+revealed.URL)
		}
		if name := webhook.MissingSecret; name != "" && !generated[name] && d.grants.secrets[name] == "" {
			secret, err := api.GenerateSecret.Call(ctx, d.client, control.NewSecret{Name: name})
			if err != nil {
				return "", err
			}
			generated[name] = true
			lines = append(lines, fmt.Sprintf("Generated the signing secret %s: %s", name, secret.Value))
		}
	}
	signing, err := d.generateSigningSecrets(ctx, p.PackageID)
	if err != nil {
		return "", err
	}
	if lines = append(lines, signing...); minted != "" {
		lines = append(lines, "Press Enter, after a webhook's name if there are several, to send payload.json signed as its sender would. Or:",
			fmt.Sprintf("  hookwell send %s %s --data %s --body FILE", p.KodyID, minted, shellWord(d.dataDir)))
	}
	if jobs := describeJobs(p.Jobs); len(jobs) > 0 {
		lines = append(append(lines, jobs...), "Type a job's name and press Enter to run it now.")
	}
	lines = append(lines, p.Warnings...)
	if len(lines) == 0 {
		return "", nil
	}
	return "\n\n" + indent(strings.Join(lines, "\n")) + "\n", nil
}

// generateSigningSecrets makes the secrets with which destinations sign, and says what else those lack.
func (d *devLoop) generateSigningSecrets(ctx context.Context, pkg string) (lines []string, err error) {
	listed, err := api.ListDestinations.Call(ctx, d.client, control.WebhookRef{Package: pkg})
	for _, command := range listed.Needs {
		if name, generates := strings.CutPrefix(command, "hookwell secret generate "); generates {
			secret, err := api.GenerateSecret.Call(ctx, d.client, control.NewSecret{Name: name})
			if err != nil {
				return nil, err
			}
			lines = append(lines, fmt.Sprintf("Generated the signing secret %s: %s", name, secret.Value))
		} else if strings.HasPrefix(command, "hookwell secret") {
			lines = append(lines, "A destination needs a secret: start with --secret NAME, in place of `"+command+"`.")
		}
	}
	return lines, err
}

// sendOnEnter sends the sample payload for each line of standard input, to the webhook that the line names or else the first.
func (d *devLoop) sendOnEnter(ctx context.Context) {
	signal.Ignore(syscall.SIGTTIN) // In the background, the read fails and the process goes on.
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if err := d.sendSample(ctx, strings.TrimSpace(lines.Text())); err != nil {
			say("Nothing was sent: %v", err)
		}
	}
}

func (d *devLoop) sendSample(ctx context.Context, name string) error {
	live := d.live.Load()
	if job := jobToRun(live, name); job != "" {
		_, err := api.RunJob.Call(ctx, d.client, control.JobRef{Package: live.PackageID, Job: job})
		return err
	}
	if live == nil || len(live.Webhooks) == 0 {
		return errors.New("no webhook is live")
	}
	body, err := sampleBody(ctx, d.Dir)
	if err == nil {
		ref := control.WebhookRef{Package: live.PackageID, Webhook: cmp.Or(name, live.Webhooks[0].Name)}
		_, err = api.Send.Call(ctx, d.client, control.Sample{WebhookRef: ref, Body: body})
	}
	return err
}
