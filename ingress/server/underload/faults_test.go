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
	module := guesttest.Build(t, "guests/errand")
	for cause, damage := range map[string]func(path string) error{
		"no such file": os.Remove,
		"is damaged":   func(path string) error { return os.WriteFile(path, module[1:], 0o600) },
	} {
		t.Run(cause, func(t *testing.T) {
			s := servertest.Start(t, func(c *server.Config) { c.Executor = nil })
			a, path := publish(t, s, "app"), filepath.Join(s.Config.Store.Dir, "modules", domain.ModuleHash(module))
			testkit.OK(t, damage(path))
			a.sendAll(3, func(int) errand { return errand{} })
			testkit.Eventually(t, "the log says "+cause, func() bool { return strings.Contains(s.Log(), cause) })
			testkit.OK(t, os.WriteFile(path, module, 0o600))
			a.expectAll(3, domain.Delivered)
		})
	}
}
