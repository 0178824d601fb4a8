package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/ingress/api"
	"github.com/hookwell/hookwell/ingress/control"
	"github.com/hookwell/hookwell/ingress/server"
	"github.com/hookwell/hookwell/ingress/server/servertest"
)

// kitchen follows docs/recipes.md with the real commands, against a server whose clock the test moves. It changes
// nothing in a recipe but the addresses of other machines, and the token that the reader pastes.
type kitchen struct {
	*servertest.Server
	dir string
	// services are the mocks, by the host that the page names.
	services map[string]*mockService
	token    string
}

type mockService struct {
	*httptest.Server
	down atomic.Bool
	mu   sync.Mutex
	// taken has a line for each request that it has answered with a 200: the path, the Authorization and the body.
	taken []string
}

func newMockService(t *testing.T) *mockService {
	s := &mockService{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.taken = append(s.taken, r.URL.Path+" "+r.Header.Get("Authorization")+" "+string(body))
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *mockService) lines() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.taken)
}

func newKitchen(t *testing.T) *kitchen {
	k := &kitchen{dir: t.TempDir(), services: map[string]*mockService{}}
	k.Server = servertest.Start(t, func(c *server.Config) { c.Executor = nil })
	for _, host := range []string{"hooks.slack.com", "mail.example.com", "ci.example.com", "archive.example.com", "localhost:3000"} {
		k.services[host] = newMockService(t)
	}
	return k
}

// recipeBlock matches a block of code, and the name of its file if the line before gives one.
var recipeBlock = regexp.MustCompile("(?ms)(?:^`([^`\n]+)`\n\n)?^```(\\w+)\n(.*?)^```$")

// follow saves a recipe's files and runs its commands, in the page's order.
func (k *kitchen) follow(recipe string) {
	for _, block := range recipeBlock.FindAllStringSubmatch(recipe, -1) {
		changes := []string{"https://admin.example.com", k.AdminURL, "hwt_…", k.token}
		for host, mock := range k.services {
			changes = append(changes, "https://"+host, mock.URL, "http://"+host, mock.URL, host, mock.Listener.Addr().String())
		}
		switch file, text := block[1], strings.NewReplacer(changes...).Replace(block[3]); {
		case file != "":
			testkit.OK(k.T, os.MkdirAll(filepath.Dir(filepath.Join(k.dir, file)), 0o700))
			testkit.OK(k.T, os.WriteFile(filepath.Join(k.dir, file), []byte(text), 0o600))
		case block[2] != "sh":
			k.T.Fatalf("this is neither a file nor commands:\n%s", text)
		case strings.Contains(text, "hookwell listen"):
			k.listen(text)
		default:
			k.token = regexp.MustCompile(`hwt_\w+`).FindString(k.run(text))
		}
	}
}

func (k *kitchen) shell(commands string) *exec.Cmd {
	command := exec.Command("sh", "-ec", commands)
	command.Dir = k.dir
	command.Env = append(os.Environ(), "HOOKWELL_DATA="+k.Config.Store.Dir, "HOOKWELL_URL=", "HOOKWELL_TOKEN=",
		"SLACK_SIGNING_SECRET=made-up-for-a-test", "SLACK_PATH=T0/B0/made-up", "MAIL_KEY=made-up-mail-key")
	return command
}

func (k *kitchen) run(commands string) string {
	output, err := k.shell(commands).CombinedOutput()
	if err != nil {
		k.T.Fatalf("%s: %v\n%s", commands, err, output)
	}
	return string(output)
}

// listen runs commands that go on until the test ends, and waits until they have connected.
func (k *kitchen) listen(commands string) {
	log, err := os.CreateTemp(k.dir, "listen-*.log")
	testkit.OK(k.T, err)
	defer log.Close()
	command := k.shell(commands)
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true}
	testkit.OK(k.T, command.Start())
	k.T.Cleanup(func() {
		testkit.OK(k.T, syscall.Kill(-command.Process.Pid, syscall.SIGTERM))
		_ = command.Wait() // the shell may die of the signal
	})
	testkit.Eventually(k.T, "it listens", func() bool {
		text, _ := os.ReadFile(log.Name())
		return strings.Contains(string(text), "Listening")
	})
}

// send makes a delivery that is signed as its sender would sign it. headers are a name and a value.
func (k *kitchen) send(pkg, webhook, body string, header ...string) control.Answer {
	sample := control.Sample{WebhookRef: control.WebhookRef{Package: pkg, Webhook: webhook}, Body: []byte(body)}
	if len(header) > 0 {
		sample.Headers = map[string]string{header[0]: header[1]}
	}
	sent := servertest.Do(k.Server, api.Send, sample)
	if sent.Status/100 != 2 {
		k.T.Fatalf("got %+v", sent)
	}
	return sent
}

// expect waits for as many requests to a host as are wanted, and wants those.
func (k *kitchen) expect(host string, want ...string) {
	k.T.Helper()
	testkit.Eventually(k.T, host+" has its requests", func() bool { return len(k.services[host].lines()) >= len(want) })
	if got := k.services[host].lines(); !slices.Equal(got, want) {
		k.T.Fatalf("%s got %q, want %q", host, got, want)
	}
}

// recipeChecks has, by its heading, what shows that a recipe does its job. follow follows a recipe.
var recipeChecks = map[string]func(k *kitchen, follow func(heading ...string)){
	"Answer a Slack command at once, and do the slow work afterwards": func(k *kitchen, follow func(...string)) {
		follow()
		form := url.Values{"command": {"/report"}, "text": {"sales"}, "response_url": {k.services["hooks.slack.com"].URL + "/commands/1"}}
		sent := k.send("report", "slack", form.Encode(), "content-type", "application/x-www-form-urlencoded")
		if early := k.services["hooks.slack.com"].lines(); !strings.Contains(sent.Body, "Working on it.") || len(early) > 0 {
			k.T.Errorf("the answer is %q, and came after %q", sent.Body, early)
		}
		k.expect("hooks.slack.com", `/commands/1  {"text":"The report on sales is ready."}`)
	},
	"Send a digest every 5 minutes": func(k *kitchen, follow func(...string)) {
		// From just past a multiple of 5 minutes, the job does not come due by itself.
		k.Advance(time.Until(time.Now().Truncate(5 * time.Minute).Add(5 * time.Minute)))
		follow()
		k.send("digest", "events", `{"title": "one"}`)
		k.AwaitBacklog(0)
		k.send("digest", "events", `{"title": "two"}`)
		k.AwaitBacklog(0)
		k.expect("hooks.slack.com")
		k.Advance(5 * time.Minute)
		const first = `/services/T0/B0/made-up  {"text":"one\ntwo"}`
		k.expect("hooks.slack.com", first)
		k.send("digest", "events", `{"title": "three"}`)
		k.AwaitBacklog(0)
		k.Advance(5 * time.Minute)
		k.expect("hooks.slack.com", first, `/services/T0/B0/made-up  {"text":"three"}`)
	},
	"Do something an hour later": func(k *kitchen, follow func(...string)) {
		follow()
		k.send("welcome", "signup", `{"email": "ada@example.com"}`)
		k.send("welcome", "signup", `{"email": "ada@example.com"}`)
		k.AwaitBacklog(0)
		k.Advance(50 * time.Minute)
		if waiting := k.run("hookwell waiting"); strings.Count(waiting, "workflow:email") != 1 {
			k.T.Errorf("what waits is:\n%s", waiting)
		}
		k.expect("mail.example.com")
		k.Advance(10 * time.Minute)
		k.expect("mail.example.com", `/send Bearer made-up-mail-key {"to":"ada@example.com","subject":"How is it going?"}`)
	},
	passOn: func(k *kitchen, follow func(...string)) {
		follow()
		k.services["archive.example.com"].down.Store(true)
		k.send("fanout", "github", `{"n": 1}`, "x-github-event", "issues")
		k.send("fanout", "github", `{"n": 2}`, "x-github-event", "push")
		k.expect("ci.example.com", `/hook  {"n": 2}`)
		testkit.Eventually(k.T, "the archive is down", func() bool { return strings.Contains(k.run("hookwell destinations"), "answered 503") })
		k.services["archive.example.com"].down.Store(false)
		k.Advance(time.Minute)
		k.expect("archive.example.com", `/github  {"n": 1}`, `/github  {"n": 2}`)
		k.AwaitBacklog(0)
		k.expect("ci.example.com", `/hook  {"n": 2}`)
	},
	"Receive real deliveries on your laptop": func(k *kitchen, follow func(...string)) {
		follow(passOn)
		follow()
		k.send("fanout", "github", `{"n": 1}`, "x-github-event", "push")
		k.expect("localhost:3000", `/webhook  {"n": 1}`)
		k.expect("ci.example.com", `/hook  {"n": 1}`)
	},
	"Run a deploy script": func(k *kitchen, follow func(...string)) {
		testkit.Need(k.T, "git")
		k.run(`git init -q source && cd source && commit='git -c user.name=test -c user.email=test@example.com commit -qam'
			echo 'exit 1' >restart && chmod +x restart && git add restart && $commit first && git clone -q . ../app
			echo 'echo restarted >>../restarts' >restart && $commit second`)
		follow()
		k.send("deploy", "github", `{"ref": "refs/heads/draft"}`, "x-github-event", "push")
		k.send("deploy", "github", `{"ref": "refs/heads/main"}`, "x-github-event", "push")
		k.AwaitBacklog(0)
		if restarts := k.run("cat restarts"); restarts != "restarted\n" {
			k.T.Errorf("got %q", restarts)
		}
	},
}

const passOn = "Pass webhooks on to your services"

func TestEachRecipeWorksAsPrinted(t *testing.T) {
	recipes := map[string]string{}
	for _, section := range strings.Split(readDoc(t, testkit.Path("docs", "recipes.md")), "\n## ")[1:] {
		heading, text, _ := strings.Cut(section, "\n")
		if recipes[heading] = text; recipeChecks[heading] == nil {
			t.Errorf("nothing checks the recipe %q", heading)
		}
	}
	for heading, check := range recipeChecks {
		t.Run(heading, func(t *testing.T) {
			if t.Parallel(); strings.Contains(recipes[heading], "```ts") {
				testkit.Need(t, "npm")
			}
			k := newKitchen(t)
			check(k, func(other ...string) { k.follow(recipes[append(other, heading)[0]]) })
			k.run("hookwell audit replay")
		})
	}
}
