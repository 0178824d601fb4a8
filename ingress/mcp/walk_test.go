package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/scrub"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/mcp/mcptest"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
)

// way is a route of the API, or a tool.
type way struct {
	name   string
	fields []field
	try    func(t *testing.T, as *api.Client, input []byte) (answer string, ok bool)
}

type field struct {
	name             string
	required, toggle bool
}

// everyWay asks the server what there is, so that nothing can be left out.
func everyWay(t *testing.T) (ways []way) {
	for _, route := range api.Operations() {
		ways = append(ways, way{route.Name(), fieldsOf(reflect.ValueOf(route).MethodByName("Call").Type().In(2)),
			func(t *testing.T, as *api.Client, input []byte) (string, bool) {
				if route.Name() == api.WatchDeliveries.Name() || route.Name() == api.Listen.Name() {
					return watchBriefly(t, as, route, input)
				}
				answer, err := servertest.Send(http.MethodPost, as.URL+api.Prefix+route.Name(), bytes.NewReader(input), "Authorization", "Bearer "+as.Token)
				testkit.OK(t, err)
				return answer.Body, answer.Status == http.StatusOK
			}})
	}
	for name, tool := range connect(t, servertest.Start(t).Local).Tools {
		ways = append(ways, way{name, propertiesOf(mcptest.Schema(t, tool.InputSchema)), func(t *testing.T, as *api.Client, input []byte) (string, bool) {
			if name == "packageSave" || name == "execute" {
				buildtest.NeedEngine(t)
			}
			result := connect(t, as).Try(name, json.RawMessage(input))
			return result.Raw, !result.Get("isError").Bool()
		}})
	}
	return ways
}

// watchBriefly reads the start of a stream that never ends.
func watchBriefly(t *testing.T, as *api.Client, route api.Route, input []byte) (answer string, ok bool) {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, as.URL+api.Prefix+route.Name(), bytes.NewReader(input))
	testkit.OK(t, err)
	request.Header.Set("Authorization", "Bearer "+as.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body), response.StatusCode == http.StatusOK
}

func fieldsOf(input reflect.Type) (fields []field) {
	for _, f := range reflect.VisibleFields(input) {
		if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, field{name, !strings.Contains(options, "omit"), f.Type.Kind() == reflect.Bool})
		}
	}
	return fields
}

func propertiesOf(input *jsonschema.Schema) (fields []field) {
	for name, property := range input.Properties {
		fields = append(fields, field{name, slices.Contains(input.Required, name), property.Type == "boolean"})
	}
	return fields
}

// inputsFor returns every combination of the table's values for some fields, with and without each that is optional.
func (w *world) inputsFor(fields []field) (encoded [][]byte) {
	inputs := []object{{}}
	for _, f := range fields {
		values := w.values[f.name]
		if f.toggle {
			values = []any{true}
		} else if values == nil && f.required {
			w.T.Fatalf("the table in newWorld has no value for the field %q", f.name)
		}
		var longer []object
		for _, input := range inputs {
			for _, value := range values {
				with := maps.Clone(input)
				with[f.name] = value
				longer = append(longer, with)
			}
		}
		if !f.required || f.toggle {
			longer = append(longer, inputs...)
		}
		inputs = longer
	}
	for _, input := range append(inputs, object{}) {
		text, err := json.Marshal(input)
		testkit.OK(w.T, err)
		encoded = append(encoded, text)
	}
	return encoded
}

// walk gives each way a world of its own. An input that works for nobody would show nothing, so after check
// the first user's owner must get through.
func walk(t *testing.T, check func(t *testing.T, w *world, through way, inputs [][]byte) (gotThrough bool)) {
	for _, through := range everyWay(t) {
		t.Run(through.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			owner := w.ClientWithToken("me", domain.OwnerToken)
			if through.name == api.AnswerListen.Name() {
				w.values["listener"] = []any{w.listen(owner)}
			}
			inputs := w.inputsFor(through.fields)
			var answer string
			if !check(t, w, through, inputs) && !slices.ContainsFunc(inputs, func(input []byte) (ok bool) {
				answer, ok = through.try(t, owner, input)
				return ok
			}) {
				t.Errorf("the table in newWorld has no input that works even for the owner: %s", answer)
			}
		})
	}
}

// listen connects a listener for as long as the test lasts, and returns its id.
func (w *world) listen(as *api.Client) string {
	stream, err := api.Listen.Call(w.T.Context(), as, control.Listening{WebhookRef: w.hook.WebhookRef})
	testkit.OK(w.T, err)
	w.T.Cleanup(func() { stream.Close() })
	var first control.Heard
	testkit.OK(w.T, json.NewDecoder(stream).Decode(&first))
	return first.Listener
}

// credential matches a token, a generated secret or a set-up link, each of which would lead to more.
var credential = regexp.MustCompile(`hwt_|whsec_|` + control.SetupPath)

func TestAnAgentFindsNoURLOrSecret(t *testing.T) {
	forOwners := []string{
		"HostAllowed", "SecretApproved", "SecretExposed", "URLRevealed", "TokenCreated", "PasswordSet", "AccountCreated",
		"IntegrationConnected", "ListenerConnected", "BodyRead", "BodiesSearched", "DeliveryErased", "StorageSet", "StorageDeleted",
	}
	walk(t, func(t *testing.T, w *world, through way, inputs [][]byte) (gotThrough bool) {
		agent := w.ClientWithToken("me", domain.AgentToken)
		if !strings.Contains(through.name, ".") {
			agent = w.ClientWithToken("me", domain.OwnerToken) // A tool shows nothing more to an owner's token.
		}
		for _, input := range inputs {
			before := w.Store.Log.Durable()
			answer, ok := through.try(t, agent, input)
			for _, e := range w.eventsAfter(before) {
				if slices.Contains(forOwners, e.Type()) {
					t.Errorf("%.200s caused %s", input, e.Line)
				}
			}
			// The call may have rotated the URL.
			now, _ := api.RevealWebhook.Call(t.Context(), w.Local, w.hook.WebhookRef)
			for _, secret := range append(w.hidden, "another value", path.Base(now.URL)) {
				if len(secret) > 1 && scrub.New([]byte(secret)).Finds(answer) || credential.MatchString(answer) {
					t.Fatalf("%.200s gave a secret: %.2000s", input, answer)
				}
			}
			gotThrough = gotThrough || ok
		}
		return gotThrough
	})
}

func TestASecondUserFindsAndChangesNothingOfTheFirsts(t *testing.T) {
	walk(t, func(t *testing.T, w *world, through way, inputs [][]byte) bool {
		second := w.ClientWithToken("second", domain.OwnerToken)
		before, asked := w.Store.Log.Durable(), len(w.hub.Requests())
		for _, input := range inputs {
			answer, ok := through.try(t, second, input)
			// What the operator did to the second user is in that user's log, and says who did it.
			answer = strings.ReplaceAll(answer, `"by":{"account":"`+w.Operator.ID, "")
			// A refusal may quote the input, and so may the description of what the second user has made with it.
			echoes := !ok || w.Store.Log.Durable() > before
			for _, private := range w.private {
				given := bytes.Contains(input, []byte(private)) || bytes.Contains(input, []byte(`"manifest"`)) && bytes.Contains(w.values["manifest"][0].([]byte), []byte(private))
				if strings.Contains(answer, private) && (!echoes || !given) {
					t.Errorf("%.200s gave %s: %.2000s", input, private, answer)
				}
			}
		}
		for _, e := range w.eventsAfter(before) {
			if target, _ := domain.TargetOf(e.Data); e.Account == w.Operator.ID || target.Handle == w.hook.Handle {
				t.Errorf("the second user caused %s", e.Line)
			}
		}
		if requests := w.hub.Requests()[asked:]; len(requests) > 0 {
			t.Errorf("the second user caused %v", requests)
		}
		if status := w.hub.Ping(w.hub.Hooks()[0]); status != http.StatusAccepted {
			t.Errorf("the first user's webhook now answers %d", status)
		}
		return false
	})
}

func (w *world) eventsAfter(position uint64) []*domain.Event {
	events, err := w.Store.Log.Events(position+1, 1000)
	testkit.OK(w.T, err)
	return events
}
