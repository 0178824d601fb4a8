// Package withsdks_test runs vendors' own SDKs on the real server, with their keys in stored secrets.
package withsdks_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server/servertest"
	"github.com/hookwell/hookwell/runtime/build"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/delivery/rerun"
	"github.com/hookwell/hookwell/runtime/guest/guesttest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

const (
	manifest = `{"name": "@me/app", "exports": {"./hook": "./hook.js"},
		"kody": {"webhooks": [{"name": "hook", "export": "./hook", "responseMode": "sync", "retainDays": 1}]}}`
	event            = `{"number":3,"installation":{"id":2}}`
	apiKey, otherKey = "sk-right/0123456789", "sk-wrong/0123456789"
)

// job is a package that calls one service, whose address is its variable API.
type job struct {
	built   *build.Package
	service http.Handler
	// key is the secret KEY that the service wants, and wrongKey one that it must refuse.
	key, wrongKey string
	// exposed says that the SDK holds the key, and not a placeholder.
	exposed bool
	wants   []string
}

func (j job) run(t *testing.T) {
	s, service := servertest.Start(t), httptest.NewServer(j.service)
	defer service.Close()
	host, pkg := service.Listener.Addr().String(), control.BuiltFrom(j.built)
	pkg.Manifest = []byte(manifest)
	s.Publish(pkg)
	servertest.Do(s, api.AllowHost, control.PackageHost{Package: "app", Host: host})
	servertest.Do(s, api.SetVariable, control.NewVariable{Package: "app", Name: "API", Value: service.URL})
	hook := s.Mint("app", "hook")
	postWith := func(key string) servertest.Response {
		servertest.Do(s, api.SetSecret, control.NewSecret{Name: "KEY", Value: key})
		if j.exposed {
			servertest.Do(s, api.ExposeSecret, control.SecretPackage{Name: "KEY", Package: "app"})
		} else {
			servertest.Do(s, api.ApproveSecretHost, control.SecretHost{Name: "KEY", Host: host, In: []string{"field:token"}})
		}
		return hook.Post("", event)
	}
	if refused := postWith(j.wrongKey); refused.Status != http.StatusBadGateway {
		t.Errorf("with the wrong key, the answer is %+v", refused)
	}
	answer := postWith(j.key)
	id := servertest.Do(s, api.ListDeliveries, control.DeliveryFilter{Limit: 1}).Deliveries[0].ID
	for _, want := range j.wants {
		if !strings.Contains(answer.Body, want) {
			t.Fatalf("%s is not in %s\n%+v", want, answer.Body, servertest.Do(s, api.ShowDelivery, control.DeliveryRef{ID: id}).Runs)
		}
	}

	service.Close()
	var again rerun.Result
	testkit.OK(t, api.Rerun.Each(t.Context(), s.Local, control.RerunFilter{ID: id}, func(result rerun.Result) error {
		again = result
		return nil
	}))
	if again.Verdict != rerun.Same {
		t.Errorf("the rerun is %+v", again)
	}
}

func TestAGitHubAppCommentsOnAPullRequest(t *testing.T) {
	newKey := func() (*rsa.PublicKey, string) {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		testkit.OK(t, err)
		block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)} // as GitHub gives it
		return &key.PublicKey, string(pem.EncodeToMemory(block))
	}
	public, key := newKey()
	_, wrongKey := newKey()
	built, _ := buildtest.WithSDKs(t, "vendors/github.js")
	job{built, gitHub(public), key, wrongKey, true, []string{`{"body":"Thanks!"}`}}.run(t)
}

func TestAnObjectGoesToS3(t *testing.T) {
	built, _ := buildtest.WithSDKs(t, "vendors/s3.js")
	job{built, s3(apiKey), apiKey, otherKey, true, []string{fmt.Sprintf("%x", sha256.Sum256([]byte(event)))}}.run(t)
}

func TestAModelsStreamedAnswerIsRead(t *testing.T) {
	built, _ := buildtest.WithSDKs(t, "vendors/llm.js")
	job{built, model(apiKey), apiKey, otherKey, false, []string{`["Looks ","good ✓"]`}}.run(t)
}

func TestGoClientsOverNetHTTP(t *testing.T) {
	module := guesttest.Build(t, "guests/clients")
	hash := domain.ModuleHash(module)
	built := &build.Package{Programs: map[string]domain.Program{"./hook": {Module: hash}}, Blobs: map[string][]byte{hash: module}}
	job{built, slackAndStripe(apiKey), apiKey, otherKey, false, []string{
		`["1.2","cus_1","02:00 CEST","/here 200 OK found`, "Client.Timeout exceeded",
		"hookwell package allow app localhost", "give the client http.DefaultTransport",
	}}.run(t)
}
