package web_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/hookwell/hookwell/domain/testkit"
)

// browser is a tab of headless Chromium. Any script error or breach of the content policy fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.Need(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopClock := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err == nil && (message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy")) {
				t.Errorf("the browser's console says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopProcess()
		stopClock()
		<-done
	})
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 860))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.OK(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) open(url string) { b.do(chromedp.Navigate(url)) }

func (b browser) fill(name, value string) {
	b.do(chromedp.SendKeys(chromedp.CSS(fmt.Sprintf("[name=%q]:not([type=hidden])", name)), value))
}

func labelled(within, label string) string {
	return fmt.Sprintf(`(%s//*[self::button or self::a][normalize-space()=%q])[1]`, within, label)
}

// click presses the first button or link with a label, inside an XPath that may be empty.
func (b browser) click(within, label string) {
	b.t.Helper()
	b.settle()
	b.do(chromedp.Click(labelled(within, label)))
}

// settle waits out the moment after a form in which a page with no script takes no click.
func (b browser) settle() {
	b.t.Helper()
	testkit.Eventually(b.t, "the page takes clicks", func() bool {
		settled, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("document.getAnimations().length == 0")) // fails while a page loads
		return settled
	})
}

// follow is click for what loads a page.
func (b browser) follow(within, label string) {
	b.t.Helper()
	b.settle()
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(labelled(within, label)))
	testkit.OK(b.t, err)
}

func evaluate[T any](b browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	testkit.OK(b.t, err)
	return value
}

// sees waits until the page shows a text.
func (b browser) sees(text string) {
	b.t.Helper()
	testkit.Eventually(b.t, "the page shows "+text, func() bool {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")) // fails while a page loads
		return strings.Contains(shown, text)
	})
}

func (b browser) credential() string {
	return evaluate[string](b, `document.getElementById("credential").textContent`)
}

// inspect fails if the page scrolls sideways or has a control with no name. If HOOKWELL_SCREENSHOTS names a
// directory, it saves the page there, wide and narrow, light and dark.
func (b browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{360, 1280} {
		b.do(chromedp.EmulateViewport(width, 860))
		if over := evaluate[int](b, "document.documentElement.scrollWidth - innerWidth"); over > 0 {
			b.t.Errorf("%s is %d pixels too wide for %d", name, over, width)
		}
		if dir := os.Getenv("HOOKWELL_SCREENSHOTS"); dir != "" {
			evaluate[chromedp.Void](b, "scrollTo(0, 0)")
			b.save(filepath.Join(dir, fmt.Sprint(name, "-", width)))
		}
	}
	const unnamed = `[...document.querySelectorAll("input:not([type=hidden], [hidden]), select, textarea, button")]
		.filter(e => !e.ariaLabel && !e.labels.length && !(e.localName == "button" && e.textContent.trim())).map(e => e.outerHTML).join()`
	if controls := evaluate[string](b, unnamed); controls != "" {
		b.t.Errorf("%s has controls with no name: %s", name, controls)
	}
}

func (b browser) save(path string) {
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		testkit.OK(b.t, err)
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		testkit.OK(b.t, err)
		testkit.OK(b.t, os.WriteFile(path+"-"+scheme+".png", image, 0o600))
	}
}
