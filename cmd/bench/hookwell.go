package main

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookwell/hookwell/cmd/internal/launch"
	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/runtime/build"
)

// workspace is a scratch directory with the hookwell binary in it.
type workspace struct {
	dir, binary string
	built       sync.Map
	service     *service
	// These install or prepare something on first use, and return its path.
	workerd, handlers func() (string, error)
	minted            func() (template, error)
}

func newWorkspace(ctx context.Context) (*workspace, error) {
	dir, err := os.MkdirTemp("", "hookwell-bench-")
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir}
	w.workerd, w.handlers = sync.OnceValues(w.installWorkerd), sync.OnceValues(w.installHandlers)
	w.minted = sync.OnceValues(func() (template, error) { return w.mintWebhooks(ctx) })
	if w.service, err = startService(); err != nil {
		return nil, err
	}
	w.binary, err = launch.Build(ctx, dir)
	return w, err
}

func (w *workspace) remove() {
	w.service.Close()
	os.RemoveAll(w.dir)
}

func (w *workspace) newDir() (string, error) { return os.MkdirTemp(w.dir, "run-") }

// hookwell is a running server, with default settings.
type hookwell struct{ *launch.Server }

// serve starts a server on the data in dir, and returns when it is ready.
func (w *workspace) serve(ctx context.Context, dir string) (*hookwell, error) {
	cmd := exec.CommandContext(ctx, w.binary, "serve")
	cmd.Dir = dir
	server, err := launch.Serve(cmd, filepath.Join(dir, "data"))
	return &hookwell{server}, err
}

func (w *workspace) serveAnew(ctx context.Context) (*hookwell, error) {
	dir, err := w.newDir()
	if err != nil {
		return nil, err
	}
	return w.serve(ctx, dir)
}

// build builds a package, once. A relative path is in testdata.
func (w *workspace) build(ctx context.Context, dir string) (*build.Package, error) {
	if built, found := w.built.Load(dir); found {
		return built.(*build.Package), nil
	}
	path := dir
	if !filepath.IsAbs(dir) {
		path = filepath.Join("testdata", dir)
	}
	built, err := build.Dir(ctx, path, build.Options{Trust: true})
	if err == nil {
		w.built.Store(dir, built)
	}
	return built, err
}

// declare makes a package live with that many signed webhooks, which have these further members. They run one export
// of built, or none if that is nil.
func (h *hookwell) declare(ctx context.Context, built *build.Package, export, name string, webhooks int, members string) error {
	pkg, exports := control.Built{}, ""
	if built != nil {
		program := built.Programs[export]
		pkg.Programs, pkg.Blobs = map[string]domain.Program{export: program}, maps.Clone(built.Blobs)
		maps.DeleteFunc(pkg.Blobs, func(hash string, _ []byte) bool { return hash != program.Module && hash != program.Script })
		exports, members = fmt.Sprintf(`%q: "./built.wasm"`, export), fmt.Sprintf(`"export": %q, %s`, export, members)
	}
	declarations := make([]string, webhooks)
	for i := range declarations {
		declarations[i] = fmt.Sprintf(`{"name": "w%d", "rateLimitPerMinute": 600, %s, "verification":
			{"type": "hmac-sha256", "header": "x-hub-signature-256", "secretName": "signing", "encoding": "hex", "prefix": "sha256="}}`, i, members)
	}
	pkg.Manifest = fmt.Appendf(nil, `{"name": %q, "exports": {%s}, "kody": {"webhooks": [%s]}}`, name, exports, strings.Join(declarations, ","))
	_, err := api.Publish.Call(ctx, h.Client, pkg)
	return err
}

// publish declares webhooks that run a package's first export, and mints them.
func (h *hookwell) publish(ctx context.Context, built *build.Package, name string, webhooks int, members string) (endpoint, error) {
	if err := h.declare(ctx, built, built.Manifest.Webhooks[0].Export, name, webhooks, members); err != nil {
		return endpoint{}, err
	}
	if _, err := api.SetSecret.Call(ctx, h.Client, control.NewSecret{Name: "signing", Value: signingSecret}); err != nil {
		return endpoint{}, err
	}
	e := endpoint{h.Address, make([]string, webhooks)}
	var minting errgroup.Group
	minting.SetLimit(2)
	for i := range webhooks {
		minting.Go(func() (err error) {
			e.targets[i], err = h.mint(ctx, control.WebhookRef{Package: name, Webhook: fmt.Sprint("w", i)})
			return err
		})
	}
	return e, minting.Wait()
}

func (h *hookwell) mint(ctx context.Context, ref control.WebhookRef) (target string, err error) {
	if _, err := api.MintWebhook.Call(ctx, h.Client, ref); err != nil {
		return "", err
	}
	revealed, err := api.RevealWebhook.Call(ctx, h.Client, ref)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(revealed.URL)
	return u.Path, err
}

// count returns how many deliveries since a time history lists with these outcomes, up to a limit.
func (h *hookwell) count(ctx context.Context, since time.Time, limit int, outcomes ...domain.Outcome) (count int, err error) {
	filter := control.DeliveryFilter{Since: since, Outcomes: outcomes, Limit: min(limit, control.MaxPageSize)}
	for {
		page, err := api.ListDeliveries.Call(ctx, h.Client, filter)
		if count += len(page.Deliveries); err != nil || page.NextCursor == nil || count >= limit {
			return count, err
		}
		filter.Cursor = *page.NextCursor
	}
}

// drain waits until nothing is queued, and returns how long that took.
func (h *hookwell) drain(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	err := h.Await("the backlog has drained", func() bool {
		queued, err := h.count(ctx, time.Time{}, 1, domain.Queued)
		if queued > 0 {
			time.Sleep(50 * time.Millisecond)
		}
		return err == nil && queued == 0
	})
	return time.Since(start), err
}

// confirm checks that every 2xx since a time has its outcome in history. There may be more: wrk stops with
// a request under way on each connection.
func (h *hookwell) confirm(ctx context.Context, since time.Time, accepted int) error {
	delivered, err := h.count(ctx, since, accepted, domain.Delivered)
	if err != nil {
		return err
	}
	failed, err := h.count(ctx, since, 1, domain.Failed, domain.RateLimited)
	if err == nil && (delivered < accepted || failed > 0) {
		err = fmt.Errorf("%d requests got a 2xx, and history has %d delivered and %d failed or rate-limited", accepted, delivered, failed)
	}
	return err
}
