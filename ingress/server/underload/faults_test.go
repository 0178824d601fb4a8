package underload

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestDeliveriesWaitForAModuleToBeRepaired(t *testing.T) {
	s := servertest.Start(t, func(c *server.Config) { c.Executor = nil })
	a, module := publish(t, s, "app"), guesttest.Build(t, "guests/errand")
	path := filepath.Join(s.Config.Store.Dir, "modules", domain.ModuleHash(module))
	logged := func(cause string) {
		testkit.Eventually(t, "the log says "+cause, func() bool { return strings.Contains(s.Log(), cause) })
	}
	testkit.OK(t, os.Remove(path))
	a.sendAll(3, func(int) errand { return errand{} })
	logged("no such file")
	testkit.OK(t, os.WriteFile(path, module[1:], 0o600))
	logged("is damaged")
	testkit.OK(t, os.WriteFile(path, module, 0o600))
	a.expectAll(3, domain.Delivered)
}
