// This export uses vendors' own clients over net/http, and a time zone.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/slack-go/slack"
	"github.com/stripe/stripe-go/v85"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
	_ "github.com/hookwell/hookwell/runtime/sdk/go/std"
)

func main() { hookwell.Handle(handle) }

func handle(_ *hookwell.Delivery, _ hookwell.JSON) ([]string, error) {
	const token = "{{secret:KEY}}"
	mock := os.Getenv("API")
	_, posted, slackErr := slack.New(token, slack.OptionAPIURL(mock+"/")).PostMessage("#a", slack.MsgOptionText("é", false))

	backends := stripe.NewBackendsWithConfig(&stripe.BackendConfig{URL: &mock})
	customers := stripe.NewClient(token, stripe.WithBackends(backends)).V1Customers
	customer, stripeErr := customers.Create(context.Background(), &stripe.CustomerCreateParams{Name: stripe.String("é")})

	zone, zoneErr := time.LoadLocation("Europe/Berlin")
	if err := errors.Join(slackErr, stripeErr, zoneErr); err != nil {
		return nil, err
	}
	cloned := &http.Client{Transport: http.DefaultTransport.(*http.Transport).Clone()}
	return []string{
		posted, customer.ID, time.Unix(1782864000, 0).In(zone).Format("15:04 MST"),
		get(cloned, mock+"/moved"),
		get(&http.Client{Timeout: 10 * time.Millisecond}, mock+"/never"),
		get(http.DefaultClient, "https://localhost/"),
		get(&http.Client{Transport: &http.Transport{}}, "https://api.invalid/"),
	}, nil
}

func get(client *http.Client, url string) string {
	answer, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	return fmt.Sprint(answer.Request.URL.Path, " ", answer.Status, " ", string(body), " ", err)
}
