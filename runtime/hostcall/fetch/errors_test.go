package fetch

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
)

func TestErrorsOfRealRequestsAreToldInPlainWords(t *testing.T) {
	hangsUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer hangsUp.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	late, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()

	for _, c := range []struct {
		ctx       context.Context
		url, want string
	}{
		{late, hangsUp.URL, "no answer came in time"},
		{t.Context(), hangsUp.URL, "the connection was closed before the whole answer came"},
		{t.Context(), closed.URL, "the connection was refused"},
		{t.Context(), untrusted.URL, "the host's certificate is from an unknown authority"},
		{t.Context(), strings.Replace(hangsUp.URL, "http", "https", 1), "the host does not speak https on that port"},
	} {
		request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, c.url, nil)
		testkit.OK(t, err)
		if _, err := (&http.Transport{}).RoundTrip(request); err == nil || PlainError(err) != c.want { //nolint:bodyclose // there is no answer
			t.Errorf("%v is not told as %q", err, c.want)
		}
	}
	if got := PlainError(&net.DNSError{Name: "a.invalid", IsNotFound: true}); got != "there is no host named a.invalid" {
		t.Errorf("a missing name is told as %q", got)
	}
}
