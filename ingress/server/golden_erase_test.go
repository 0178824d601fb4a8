package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// erase reads a delivery's body and erases it, while its forward waits for an answer.
func (g *golden) erase(s *servertest.Server) {
	reached := make(chan bool, 1)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // only then does net/http notice a hang-up
		reached <- true
		<-r.Context().Done()
	}))
	defer silent.Close()
	s.Publish(control.Built{Manifest: fmt.Appendf(nil, `{"name": "@me/erased", "kody": {"webhooks": [
		{"name": "hook", "forward": [{"name": "silent", "url": %q}]}]}}`, silent.URL)})
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "erased", Host: silent.URL})
	postGolden(s, strings.TrimPrefix(s.Mint("erased", "hook").URL, goldenOrigin), "", `"erased"`)
	<-reached
	forward := control.DeliveryRef{ID: newest(s).ID}
	servertest.Do(s, api.DeliveryRequest, forward)
	servertest.Do(s, api.EraseDelivery, forward)
}
