package hostcall

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookwell/hookwell/runtime/executor"
	"github.com/hookwell/hookwell/runtime/hostcall/fetch"
)

type loopbackOnly struct{ Grants }

func (loopbackOnly) Name() string    { return "app" }
func (loopbackOnly) Hosts() []string { return []string{"127.0.0.1"} }

func TestWhichFetchesARunThatStartsAgainIsSpared(t *testing.T) {
	var sent, shared atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fmt.Fprint(w, sent.Add(1)); r.URL.Path == "/large" {
			fmt.Fprint(w, strings.Repeat(" ", 2*ownJournalBytes))
		}
	}))
	defer service.Close()
	client := fetch.NewClient()
	defer client.Close()
	j := newJournal(client.Session("p", loopbackOnly{}, &fetch.Effects{}), &shared)
	// expect checks which request of all that the service has had is the one whose answer comes back.
	expect := func(want int, path, header, body string) {
		t.Helper()
		request := fetch.Request{
			Method: "POST", URL: service.URL + path, Headers: [][2]string{{"x", header}}, Body: []byte(body),
		}
		reply := j.fetch(t.Context(), executor.Call{Args: []byte(path + header), Body: request.Body}, request)
		if got := strings.TrimSpace(string(reply.Body)); got != fmt.Sprint(want) {
			t.Errorf("%s %s %s: got the answer to request %s %s, want %d", path, header, body, got, reply.Error, want)
		}
	}
	expect(1, "/poll", "", "")
	expect(2, "/poll", "", "")
	expect(3, "/signed", "monday", "")
	expect(4, "/part", "first", "")
	expect(5, "/part", "second", "")
	expect(6, "/count", "", "5")
	expect(7, "/large", "", "kept")
	shared.Add(sharedJournalBytes) // Other runs now have all that is shared.
	expect(8, "/large", "", "not kept")

	j.restart()
	expect(1, "/poll", "", "")
	expect(2, "/poll", "", "")
	expect(9, "/poll", "", "")
	expect(3, "/signed", "tuesday", "")
	expect(10, "/part", "third", "")
	expect(5, "/part", "second", "")
	expect(11, "/count", "", "6")
	expect(7, "/large", "", "kept")
	expect(12, "/large", "", "not kept")
	if j.close(); shared.Load() != sharedJournalBytes {
		t.Errorf("%d bytes were not given back", shared.Load()-sharedJournalBytes)
	}
}
