// This export keeps a summary of each order, under a key of its own.
package main

import hookwell "github.com/hookwell/hookwell/runtime/sdk/go"

type order struct {
	Name, Email string
	Total       string                 `json:"total_price"`
	Items       []struct{ SKU string } `json:"line_items"`
}

func main() { hookwell.Handle(handle) }

func handle(d *hookwell.Delivery, o order) (map[string]any, error) {
	key := "order:" + d.Webhook().Get("deliveryId").String()
	if _, known, err := d.Storage().Get(key); known || err != nil {
		return map[string]any{"known": true}, err
	}
	var skus []string
	for _, item := range o.Items {
		skus = append(skus, item.SKU)
	}
	summary := map[string]any{"name": o.Name, "email": o.Email, "total": o.Total, "skus": skus}
	return map[string]any{"stored": len(skus)}, d.Storage().SetJSON(key, summary)
}
