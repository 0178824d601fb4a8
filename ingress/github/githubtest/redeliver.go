package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// firstAttemptID is past what a float64 holds exactly, as GitHub's ids are.
const firstAttemptID = 3_800_000_000_000_000_001

// Route is what happens between GitHub and a hook's URL. A status is a proxy that answers with it.
type Route int

// The routes that are not a proxy's answer.
const (
	Direct      Route = iota
	Unreachable       // nothing arrives
	TimesOut          // the delivery arrives, and GitHub gets no answer
)

type attempt struct {
	ID         int64     `json:"id"`
	GUID       string    `json:"guid"`
	At         time.Time `json:"delivered_at"`
	Redelivery bool      `json:"redelivery"`
	Status     string    `json:"status"`
	StatusCode int       `json:"status_code"`
	Event      string    `json:"event"`

	hook    int
	payload string
}

// deliveries is the mock's record of what its hooks have sent.
type deliveries struct {
	attempts []attempt
	route    Route
	offset   time.Duration
	// asked has the payload of each redelivery that was asked for.
	asked []string
	// slow is held while redeliveries are delayed, and sending counts those under way.
	slow    sync.RWMutex
	sending sync.WaitGroup
}

func (g *GitHub) now() time.Time { return time.Now().Add(g.offset) }

// Advance moves the mock's clock on.
func (g *GitHub) Advance(by time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.offset += by
}

// SetRoute decides what becomes of attempts from now on.
func (g *GitHub) SetRoute(route Route) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.route = route
}

// Delay holds back redeliveries, as a busy GitHub does, until release is called.
func (g *GitHub) Delay() (release func()) {
	g.slow.Lock()
	release = sync.OnceFunc(g.slow.Unlock)
	g.t.Cleanup(release)
	return release
}

// Asked returns the payload of each redelivery that was asked for, in order.
func (g *GitHub) Asked() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.asked)
}

// Redelivered returns how many redeliveries have been made and listed.
func (g *GitHub) Redelivered() (count int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, a := range g.attempts {
		if a.Redelivery {
			count++
		}
	}
	return count
}

func (g *GitHub) routeDeliveries(mux *http.ServeMux) {
	const path = " /api/v3/repos/{owner}/{repo}/hooks/{id}"
	mux.HandleFunc("GET"+path, g.ofHook(func(w http.ResponseWriter, _ *http.Request, hook Hook) {
		Reply(w, http.StatusOK, hook.shown())
	}))
	mux.HandleFunc("GET"+path+"/deliveries", g.ofHook(g.listAttempts))
	mux.HandleFunc("POST"+path+"/deliveries/{attempt}/attempts", g.ofHook(g.redeliver))
}

func (g *GitHub) ofHook(next func(http.ResponseWriter, *http.Request, Hook)) http.HandlerFunc {
	return g.inRepo(func(w http.ResponseWriter, r *http.Request) {
		if id, _ := strconv.Atoi(r.PathValue("id")); id >= 1 && id <= len(g.hooks) {
			next(w, r, g.hooks[id-1])
		} else {
			refuse(w, http.StatusNotFound, "Not Found")
		}
	})
}

// listAttempts answers newest first. Its links name the repository by number, as GitHub's do.
func (g *GitHub) listAttempts(w http.ResponseWriter, r *http.Request, hook Hook) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	size = min(cmp.Or(size, 30), 100)
	from, _ := strconv.ParseInt(strings.TrimPrefix(r.FormValue("cursor"), "v1_"), 10, 64)
	link := func(cursor int64, rel string) string {
		const format = `<%s/repositories/1/hooks/%d/deliveries?per_page=%d&cursor=v1_%d>; rel=%q`
		return fmt.Sprintf(format, g.API, hook.ID, size, cursor, rel)
	}
	var links []string
	if from != 0 {
		links = append(links, link(from+int64(size), "prev"))
	}
	page := []attempt{}
	for _, a := range slices.Backward(g.attempts) {
		if a.hook != hook.ID || from != 0 && a.ID > from {
			continue
		}
		if len(page) == size {
			links = append(links, link(a.ID, "next"))
			break
		}
		page = append(page, a)
	}
	w.Header().Set("Link", strings.Join(links, ", "))
	Reply(w, http.StatusOK, page)
}

func (g *GitHub) redeliver(w http.ResponseWriter, r *http.Request, hook Hook) {
	id, _ := strconv.ParseInt(r.PathValue("attempt"), 10, 64)
	i := slices.IndexFunc(g.attempts, func(a attempt) bool { return a.ID == id && a.hook == hook.ID })
	if i < 0 {
		refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	earlier := g.attempts[i]
	g.asked = append(g.asked, earlier.payload)
	g.sending.Go(func() {
		g.slow.RLock()
		defer g.slow.RUnlock()
		g.attempt(hook, attempt{GUID: earlier.GUID, Event: earlier.Event, Redelivery: true, payload: earlier.payload})
	})
	Reply(w, http.StatusAccepted, map[string]any{})
}
