package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

func TestACallerWhoHasHungUpHoldsNoConnection(t *testing.T) {
	const callers = 40
	files, secure := issueCertificate(t, t.TempDir())
	for name, with := range map[string]server.TLSFiles{"plain": {}, "TLS": files} {
		t.Run(name, func(t *testing.T) {
			var held gate
			s := servertest.Start(t, held.install, func(c *server.Config) { c.TLS = with })
			hook := s.NewHook(`"responseMode": "sync"`)
			ctx, hangUp := context.WithCancel(t.Context())
			var calls sync.WaitGroup
			for range callers {
				calls.Go(func() {
					request, _ := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, strings.NewReader("{}"))
					if got := answerOf(secure.Do(request)); ctx.Err() == nil {
						t.Errorf("a caller who was waiting got %s", got)
					}
				})
			}
			s.AwaitBacklog(callers)
			hangUp()
			calls.Wait()
			// No run can end, and the server's own patience is longer than this wait.
			testkit.Eventually(t, "their connections are closed", func() bool {
				return strings.Contains(answerOf(secure.Get(s.AdminURL+"/metrics")), `open_connections{listener="ingress"} 0`)
			})
			close(held.open)
			if history := hook.History(); len(history) != callers {
				t.Errorf("%d deliveries have run", len(history))
			}
		})
	}
}
