// This export writes an order's receipt, with html/template.
package main

import (
	"html/template"
	"strings"
	"time"

	hookwell "github.com/hookwell/hookwell/runtime/sdk/go"
)

type item struct {
	Title    string
	Variant  string `json:"variant_title"`
	Quantity int
	Price    float64 `json:",string"`
}

func (i item) Sum() float64 { return i.Price * float64(i.Quantity) }

type order struct {
	Name, Email, Note, Currency string
	Total                       string    `json:"total_price"`
	Created                     time.Time `json:"created_at"`
	Customer                    struct {
		FirstName string `json:"first_name"`
	}
	Address struct{ City string } `json:"shipping_address"`
	Items   []item                `json:"line_items"`
}

// Arrival is three working days after the order.
func (o order) Arrival() string {
	day := o.Created
	for left := 3; left > 0; {
		if day = day.AddDate(0, 0, 1); day.Weekday() != time.Saturday && day.Weekday() != time.Sunday {
			left--
		}
	}
	return day.Format("Monday, 2 January 2006")
}

var receipt = template.Must(template.New("receipt").Parse(`<h1>Order {{.Name}}</h1>
<p>Dear {{.Customer.FirstName}}, it will reach {{.Address.City}} by {{.Arrival}}.</p>
<table>
{{range .Items}}<tr><td>{{.Quantity}} × {{.Title}} ({{.Variant}})</td><td>{{printf "%.2f" .Sum}}</td></tr>
{{end}}</table>
{{with .Note}}<p>Your note: {{.}}</p>{{end}}
<p>Total: {{.Total}} {{.Currency}}</p>`))

func main() { hookwell.Handle(handle) }

func handle(_ *hookwell.Delivery, o order) (map[string]string, error) {
	var html strings.Builder
	err := receipt.Execute(&html, o)
	return map[string]string{"to": o.Email, "html": html.String()}, err
}
