package withsecrets_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// relay joins a stranger's pieces of text from several sources, and passes the whole on in one of several ways,
// beside placeholders of its own.
const relay = `
import { packageStorage } from 'kody:runtime'
const token = '{{secret:field}}'
export default async function ({ request }) {
  const { sink, origin, to, inBody, forLater } = request.json
  const fetched = await (await fetch(origin)).text()
  const stored = (await packageStorage().get('text')) ?? ''
  await packageStorage().set('text', forLater)
  const text = inBody + request.query.text + fetched + stored
  const part = (name, value) => '--edge\r\nContent-Disposition: form-data; name="' + name + '"\r\n\r\n' + value + '\r\n'
  const [path, type, body, headers] = {
    json: ['/', 'application/json', JSON.stringify({ text, token })],
    nested: ['/', 'application/json', JSON.stringify({ list: [{ token: text }], [text + '!']: 1, token })],
    form: ['/', 'application/x-www-form-urlencoded', new URLSearchParams({ text, token }).toString()],
    multipart: ['/', 'multipart/form-data; boundary=edge', part('text', text) + part('token', token) + '--edge--\r\n'],
    plain: ['/', 'text/plain', text],
    query: ['/?' + new URLSearchParams({ text, key: '{{secret:query}}' }), 'text/plain', ''],
    path: ['/-' + encodeURIComponent(text), 'text/plain', ''],
    title: ['/', 'text/plain', '', { title: '<' + text + '>' }],
    named: ['/', 'text/plain', '', { 'x-note': '<' + text.replaceAll('header', 'other') + '>', 'x-key': '{{secret:named}}' }],
  }[sink]
  const all = { authorization: 'Bearer {{secret:header}}', 'content-type': type, ...headers }
  return (await fetch(to + path, { method: 'POST', headers: all, body })).status
}`

// sinks say, of each way of the relay, which text arrived and what stands where the relay has its own placeholder.
var sinks = []struct {
	name, own string
	read      func(r received) (text, own string)
}{
	{"json", "field", func(r received) (string, string) {
		return gjson.Get(r.body, "text").Str, gjson.Get(r.body, "token").Str
	}},
	{"nested", "field", func(r received) (string, string) {
		return gjson.Get(r.body, "list.0.token").Str, gjson.Get(r.body, "token").Str
	}},
	{"form", "field", formFields},
	{"multipart", "field", formFields},
	{"plain", "", func(r received) (string, string) { return r.body, "" }},
	{"query", "query", func(r received) (string, string) { return r.URL.Query().Get("text"), r.URL.Query().Get("key") }},
	{"path", "", func(r received) (string, string) { return r.URL.Path[len("/-"):], "" }},
	{"title", "", func(r received) (string, string) { return strings.Trim(r.Header.Get("Title"), "<>"), "" }},
	{"named", "named", func(r received) (string, string) {
		return strings.Trim(r.Header.Get("X-Note"), "<>"), r.Header.Get("X-Key")
	}},
}

func formFields(r received) (text, own string) {
	r.Body = io.NopCloser(strings.NewReader(r.body))
	return r.PostFormValue("text"), r.PostFormValue("token")
}

func valueOf(name string) string { return "v4lu3-of-" + name + "-s3cr3t" }

// strangersText returns placeholders, plain and escaped, among characters that mean something to a parser.
func strangersText(random *rand.Rand, names []string) string {
	spellings := []func(string) string{
		strings.Clone, strings.Clone, strings.Clone, url.QueryEscape, url.PathEscape,
		func(p string) string { return url.QueryEscape(url.QueryEscape(p)) },
		func(p string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(p)) },
		func(p string) string { return `","token":"` + p + `"` },
		func(p string) string { return "&token=" + p + "&key=" + p },
		strings.NewReplacer("{", `\u007b`, "}", `\u007d`).Replace,
		strings.NewReplacer("{", "&#123;", ":", "%3a").Replace,
		func(p string) string { return "{" + p[:9] + p + "}}" },
	}
	var text strings.Builder
	for range 1 + random.IntN(4) {
		text.WriteString([]string{"", " ", `\`, `"`, "%", "+", "=", "/", "{{"}[random.IntN(9)])
		text.WriteString(spellings[random.IntN(len(spellings))]("{{secret:" + names[random.IntN(len(names))] + "}}"))
	}
	return text.String()
}

// split cuts a text in four, or leaves it whole in one of the four.
func split(random *rand.Rand, text string) (pieces [4]string) {
	if random.IntN(2) == 0 {
		pieces[random.IntN(len(pieces))] = text
		return pieces
	}
	for i := range len(pieces) - 1 {
		cut := random.IntN(len(text) + 1)
		pieces[i], text = text[:cut], text[cut:]
	}
	pieces[len(pieces)-1] = text
	return pieces
}

func TestRelayedTextArrivesUnchangedAndCarriesNoSecret(t *testing.T) {
	s, origin, to := servertest.Start(t), newService(t, ""), newService(t, "")
	built := script(t, relay)
	hook := open(s, built, "relay", origin.host, to.host)
	open(s, built, "other", to.host)
	names := []string{"missing", "unapproved"}
	setSecret(s, "unapproved", valueOf("unapproved"))
	for _, approval := range []control.SecretHost{
		{Name: "header", Host: to.host},
		{Name: "named", Host: to.host, In: []string{"header:X-Key"}},
		{Name: "field", Host: to.host, In: []string{"field:token", "header:authorization"}},
		{Name: "query", Host: to.host, In: []string{"query:key", "header:authorization"}},
		{Name: "otherHost", Host: origin.host, In: []string{"url", "body"}},
		{Name: "otherPackage", Host: to.host, In: []string{"url", "body"}, Packages: []string{"other"}},
	} {
		setSecret(s, approval.Name, valueOf(approval.Name))
		servertest.Do(s, api.ApproveSecretHost, approval)
		names = append(names, approval.Name)
	}

	const seed, rounds = 14, 450
	random := rand.New(rand.NewPCG(seed, seed))
	var now [4]string
	for round := range rounds {
		s.Advance(time.Second) // to stay within the rate limit
		sink, next := sinks[round%len(sinks)], split(random, strangersText(random, names))
		origin.answerWith(now[2])
		body, err := json.Marshal(map[string]string{
			"sink": sink.name, "origin": origin.URL, "to": to.URL, "inBody": now[0], "forLater": next[3],
		})
		testkit.OK(t, err)
		if answer := hook.Post("?text="+url.QueryEscape(now[1]), string(body)); answer.Status != http.StatusOK {
			t.Fatalf("round %d, %q to %s: %+v", round, now, sink.name, lastRun(s))
		}
		got, want := to.got(), strings.Join(now[:], "")
		if sink.name == "named" {
			want = strings.ReplaceAll(want, "header", "other") // That secret is approved for any header.
		}
		text, own := sink.read(got)
		if text != want || sink.own != "" && own != valueOf(sink.own) {
			t.Fatalf("round %d, %s: sent %q, and got %q beside %q", round, sink.name, want, text, own)
		}
		whole := fmt.Sprint(got.RequestURI, got.Header, got.body)
		for _, name := range names {
			approved := 0
			if name == "header" || name == sink.own {
				approved = 1
			}
			if found := strings.Count(scrub.New([]byte(valueOf(name))).String(whole), scrub.Mask); found != approved {
				t.Fatalf("round %d, %s: the secret %s left %d times in %s", round, sink.name, name, found, whole)
			}
		}
		now = next
	}
}
