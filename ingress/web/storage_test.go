package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

const counterExport = `import { packageStorage } from 'kody:runtime'
export default async function () {
  await packageStorage().set('count', ((await packageStorage().get('count')) ?? 0) + 1)
}`

func storedValue(s *servertest.Server, key string) control.StoredValue {
	return servertest.Do(s, api.GetStorage, control.StorageRef{Package: "shop", Key: key})
}

// action returns the address of the page's form whose path ends with a word.
func (p page) action(word string) string {
	p.t.Helper()
	match := regexp.MustCompile(`action="([^"?]+/` + word + `\?[^"]+)"`).FindStringSubmatch(p.has("/" + word).Body)
	return html.UnescapeString(match[1])
}

func TestStorageIsCorrectedOnItsPage(t *testing.T) {
	s := servertest.Start(t)
	publishShop(s, counterExport)
	v, hook := signedIn(s, "me"), s.Mint("shop", "orders")
	run := func() { hook.Post("", "{}"); hook.History() }
	const count = "/@me/shop/storage/value?key=count"
	run()
	stale := v.get(count).action("set")
	run()
	v.post(stale, "value", "40", "from", count).has("has changed since you read it", ">40</textarea>", ">2</pre>")
	v.post(v.get(count).action("set"), "value", "forty", "from", count).has("not JSON")
	v.post(v.get(count).action("set"), "value", " 40\r\n").has("Saved the value")
	if run(); string(storedValue(s, "count").Value) != "41" {
		t.Errorf("after the correction and a run, the count is %s", storedValue(s, "count").Value)
	}

	add := v.get("/@me/shop/storage/value").action("set")
	v.post(add, "key", "count", "value", "0").has("there is already a key")
	v.post(add, "key", "big", "value", "{\r\n  \"id\": 9007199254740993\r\n}")
	if got := string(storedValue(s, "big").Value); got != `{"id":9007199254740993}` {
		t.Errorf("the page stored %s", got)
	}
	v.post(v.get("/@me/shop/storage/value?key=big").action("set"), "value", "\"a\u202eb\"").has(`a\u202eb`).lacks("\u202e")
	const odd = "a/../b?c=1&d\n\u202e"
	ref := control.StorageRef{Package: "shop", Key: odd}
	servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: ref, Value: []byte{0xff, 0}, Raw: true})
	oddPage := "/@me/shop/storage/value?key=" + url.QueryEscape(odd)
	v.get(oddPage + "&download=1").has("\xff\x00")
	v.post(v.get(oddPage).has("ff 00").lacks("<textarea").action("delete")).has("Deleted the key", "2 keys")
	v.get(oddPage).is(http.StatusNotFound)

	v.get("/account/audit").has("Set a key in the storage of shop", "Deleted a key").lacks("9007199254740993")
	if sets, deletions := countEvents(s, "StorageSet"), countEvents(s, "StorageDeleted"); sets != 4 || deletions != 1 {
		t.Errorf("the log has %d sets and %d deletions", sets, deletions)
	}
	s.Restart()
	if got := string(storedValue(s, "count").Value); got != "41" {
		t.Errorf("after a restart the count is %s", got)
	}
}

func TestStorageIsListedByPrefixAndPage(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	for i := range 60 {
		ref := control.StorageRef{Package: hook.Package, Key: fmt.Sprintf("%d/%d", i%2, i)}
		servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: ref, Value: []byte("null")})
	}
	if rows := v.countAcrossPages("/@me/"+hook.Package+"/storage?prefix=0/", deliveryRow, control.DefaultPageSize); rows != 30 {
		t.Errorf("the pages have %d keys", rows)
	}
	for want, in := range map[string]control.NewStoredValue{
		"a key is 1 to 512": {StorageRef: control.StorageRef{Key: strings.Repeat("k", 513)}, Raw: true},
		"a value may be":    {StorageRef: control.StorageRef{Key: "k"}, Value: make([]byte, 1<<20+1), Raw: true},
	} {
		in.Package = hook.Package
		if _, err := api.SetStorage.Call(t.Context(), s.Local, in); domain.CodeOf(err) != domain.CodeInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNeitherACorrectionNorARunUndoesTheOther(t *testing.T) {
	s := servertest.Start(t)
	publishShop(s, counterExport)
	hook, ref := s.Mint("shop", "orders"), control.StorageRef{Package: "shop", Key: "count"}
	servertest.Do(s, api.SetStorage, control.NewStoredValue{StorageRef: ref, Value: []byte("0")})
	var sending sync.WaitGroup
	sending.Go(func() {
		for range 40 {
			hook.Post("", "{}")
		}
	})
	for added := 0; added < 20; {
		old, count := storedValue(s, "count"), 0
		_, _ = fmt.Sscan(string(old.Value), &count)
		next := control.NewStoredValue{StorageRef: ref, Value: fmt.Append(nil, count+1000), IfRevision: old.Revision}
		if _, err := api.SetStorage.Call(t.Context(), s.Local, next); err == nil {
			added++
		} else if domain.CodeOf(err) != domain.CodeConflict {
			t.Fatal(err)
		}
	}
	sending.Wait()
	if hook.History(); string(storedValue(s, "count").Value) != "20040" {
		t.Errorf("after 40 runs and 20 corrections by 1000, the count is %s", storedValue(s, "count").Value)
	}
}

func TestAVariableIsEditedWithItsValueInPlace(t *testing.T) {
	s := servertest.Start(t)
	v, hook := signedIn(s, "me"), s.NewHook("")
	base := "/@me/" + hook.Package
	v.post(base+"/variables", "name", "CHANNEL", "value", "alerts").has("Edit CHANNEL", "\nalerts</textarea>")
	v.post(base+"/variables", "name", "CHANNEL", "value", "sales").has("\nsales</textarea>").lacks("alerts")
}
