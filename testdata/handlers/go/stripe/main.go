// This export notes a paid invoice on its customer, with stripe-go.
package main

import (
	"context"
	"encoding/json"
	"os"
	"strconv"

	"github.com/stripe/stripe-go/v85"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
	_ "github.com/hookwell/hookwell/runtime/sdk/go/std"
)

var client = stripe.NewClient("sk_test_example",
	stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{URL: stripe.String(os.Getenv("API_URL"))})))

func main() { hookwell.Handle(handle) }

func handle(_ *hookwell.Delivery, event stripe.Event) (map[string]any, error) {
	if event.Type != stripe.EventTypeInvoicePaid {
		return map[string]any{"ignored": event.Type}, nil
	}
	var invoice stripe.Invoice
	if err := json.Unmarshal(event.Data.Raw, &invoice); err != nil {
		return nil, err
	}
	var seats int64
	for _, line := range invoice.Lines.Data {
		seats += line.Quantity
	}
	customer, err := client.V1Customers.Update(context.Background(), invoice.Customer.ID, &stripe.CustomerUpdateParams{
		Metadata: map[string]string{"last_invoice": invoice.Number, "seats": strconv.FormatInt(seats, 10)},
	})
	if err != nil {
		return nil, err
	}
	return map[string]any{"customer": customer.ID, "seats": seats}, nil
}
