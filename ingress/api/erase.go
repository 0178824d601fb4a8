package api

import "github.com/hookwell/hookwell/ingress/control"

// The operations that erase deliveries.
var (
	EraseDelivery   = operation("delivery.erase", deliveries, (*control.DeliveryService).Erase)
	EraseDeliveries = operation("delivery.erase-all", deliveries, (*control.DeliveryService).EraseAll)
)
