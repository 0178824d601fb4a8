package domain

func init() {
	schema = append(schema, eventType{"DeliveryDismissed", 1, &DeliveryDismissed{}})
	typesByName, typesByData = indexSchema()
}
